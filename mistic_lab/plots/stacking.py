"""Several pictures as one."""

import textwrap
from collections.abc import Mapping
from io import BytesIO

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont


def stacked(title: str, pictures: Mapping[str, bytes | None]) -> bytes:
    """Return PNGs as one, each under its caption."""
    images = {caption: Image.open(BytesIO(png)) for caption, png in pictures.items() if png}
    width = max([700, *(image.width for image in images.values())])
    sheet = Image.new(
        "RGB", (width, 90 + sum(each.height + 120 for each in images.values())), "white"
    )
    font, pen, top = ImageFont.truetype(findfont("DejaVu Sans:bold"), 15), ImageDraw.Draw(sheet), 0
    for caption, image in {title: Image.new("RGB", (0, 0)), **images}.items():
        text = textwrap.fill(caption, width // 9, max_lines=4)
        pen.text((8, top + 12), text, "black", font)
        top = int(pen.textbbox((8, top + 12), text, font)[3]) + 6
        sheet.paste(image, (0, top))
        top += image.height
    sheet.crop((0, 0, width, top)).save(content := BytesIO(), "png")
    return content.getvalue()
