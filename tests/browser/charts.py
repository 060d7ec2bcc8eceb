"""Finding and pointing at what bqplot has drawn."""


def dots(output):
    return output.locator(".bqplot .object_grp")


def ticks(output, axis):
    return output.locator(".bqplot .axis").nth("xy".index(axis)).locator(".tick text")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def settled_centres(output):
    """Return where the dots are, once bqplot has stopped moving them."""
    output.locator(".mistic-area").scroll_into_view_if_needed()
    places, before = None, []
    while places != before:
        output.page.wait_for_timeout(350)  # bqplot lays out again 300 ms after a resize.
        before, places = (
            places,
            dots(output).evaluate_all(
                "dots => dots.map(dot => dot.getScreenCTM()).map(at => [at.e, at.f])"
            ),
        )
    return places


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
