"""The base of every widget: a box of our own front end and any other widgets, such as a chart."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar

import ipywidgets
import traitlets
from matplotlib.figure import Figure

from mistic_lab.checks import check_position
from mistic_lab.events import MEASURING, Event, RunFinished, RunStarted, jsonable
from mistic_lab.interface import MisticModel, as_ours
from mistic_lab.plots.stacking import stacked
from mistic_lab.plots.style import render
from mistic_lab.reporting.embedding import WIDGET_VIEW
from mistic_lab.views.code import Script
from mistic_lab.views.staleness import Result, Staleness, staleness
from mistic_lab.widgets.front import Front, front_class
from mistic_lab.widgets.picture import Picture

if TYPE_CHECKING:
    # ipywidgets has no annotations; traitlets' cover nearly all that subclasses use.
    class _Box(traitlets.HasTraits):
        def __getattr__(self, name: str) -> Any: ...
else:
    _Box = ipywidgets.VBox


def require_model(model: object) -> MisticModel:
    if (ours := as_ours(model)) is None:
        raise TypeError(f"model must be an estimator or an svmSet, not {type(model).__name__}.")
    return ours


class Refusal(ValueError):
    """Something that a view will not do. Its message is shown as it is."""


def checked_position(name: str, position: int | None, count: int) -> int | None:
    """Validate a trait that points into ``count`` things."""
    return None if position is None else check_position(name, position, count, traitlets.TraitError)


def close_tree(widget: Any) -> None:
    """Close a widget and all that its synced traits hold: layout, children, marks and scales."""
    if isinstance(widget, Mapping):
        widget = list(widget.values())
    if isinstance(widget, list | tuple):
        for item in widget:
            close_tree(item)
    elif isinstance(widget, ipywidgets.Widget) and widget.comm is not None:
        parts = [getattr(widget, name) for name in widget.keys]
        widget.close()
        close_tree(parts)


class Widget(_Box):
    """A view whose state is in Python, drawn by the TypeScript in ``js/src/<front_end>``.

    The browser gets each trait tagged ``front``, through any ``to_json`` and ``from_json`` tags.
    One of them, ``scene``, is what `_draw` returns after a change to a trait tagged ``drawn``.
    The browser's ``view.send("solve", {row: 3})`` calls ``_on_solve(row=3)``. A `Lab` carries
    each trait tagged ``kept`` over to the view that replaces this one, and asks `write_code`
    again after a change to one tagged ``coded``.

    A subclass prepares its state, then passes its ``parts`` and the user's ``traits`` on.

    Attributes
    ----------
    error : str
        What went wrong in the last action taken in the browser, or "".
    stale : str
        Why what the view shows is no longer true of its model, or "".
    """

    front_end: ClassVar[str]
    error = traitlets.Unicode().tag(front=True)
    stale = traitlets.Unicode().tag(front=True)
    scene = traitlets.Dict().tag(front=True)
    followed: MisticModel | None = None
    _vouched: tuple[MisticModel | None, Callable[[], Result | None]] = None, lambda: None
    _cleanups = traitlets.Instance(ExitStack, args=())
    # Background runs draw from their own threads. Linked widgets change each other in both
    # directions, so a lock for each could deadlock.
    _lock = threading.RLock()

    def __init__(self, *parts: Any, **traits: Any) -> None:
        self._picture = Picture(
            type(self).__name__, self.current_snapshot, lambda: self.busy, self._announce_picture
        )
        self._snapshots: list[bytes | None] = []
        self._parent: Widget | None = None
        try:
            for name, value in traits.items():
                if not self.has_trait(name):
                    raise TypeError(f"{type(self).__name__} has no argument {name!r}.")
                setattr(self, name, value)
            self._prepare()
            self.scene = jsonable(self._draw())
        except Exception:
            close_tree(parts)
            raise
        self.front = self._new_front()
        classes = ("mistic", "mistic-frame", f"mistic-{self.front_end}-frame", self._picture.name)
        super().__init__(children=(self.front, *parts), _dom_classes=classes)
        self.on_close(self._picture.close)
        self.observe(lambda change: self._mirror(change.name), self.trait_names(front=True))
        for name in self.trait_names(drawn=True):
            self.observe(self._redraw, name)

    @property
    def busy(self) -> bool:
        """Whether the model that this view follows is in the middle of a run."""
        return self.followed is not None and self.followed.busy

    def figure(self) -> Figure | None:
        """Draw the present state with matplotlib. Viewers without a kernel see this picture."""
        return None

    def snapshot(self) -> bytes | None:
        """Return `figure` as a PNG."""
        figure = self.figure()
        if figure is None:
            return None
        picture = render(figure.axes[0])
        # In a Lab, the card's caption says it.
        return stacked(self.stale, {"": picture}) if self.stale and not self._parent else picture

    def offline(self) -> tuple[str, dict[str, Any]] | None:
        """Return a bundle's name and its traits, if they can stand for this view with no kernel."""
        return None

    def front_state(self) -> dict[str, Any]:
        """Return the traits that the browser has, as it has them."""
        return dict(self.front.get_state(self.trait_names(front=True)))

    def current_snapshot(self) -> bytes | None:
        """Return `snapshot`, drawn at most once for each state. A failure shows in the view."""
        # Without the lock, so that clicks do not wait: a change meanwhile voids this list.
        if not (taken := self._snapshots):
            try:
                taken.append(self.snapshot())
            except Exception as error:
                taken.append(None)
                if taken is self._snapshots:
                    self.show_error(error)
        return taken[0]

    def prepare_to_show(self) -> None:
        """Take the picture of a view with parts now, while the browser loads its scripts.

        anywidget gives up on a script after two seconds, and drawing a chart can block that long.
        """
        if len(self.children) > 1:
            self.current_snapshot()

    def follow(self, model: MisticModel, refresh: Callable[[], object]) -> None:
        """Call ``refresh()`` after each run that changes the model, until the widget closes."""
        self.followed = model
        self._after_changes(model, refresh)

    def vouch_for(self, model: MisticModel, shown: Callable[[], Result | None]) -> None:
        """Keep ``stale`` true of ``shown()``, a result that stays while the model moves on."""
        self._vouched = model, shown
        self._after_changes(model, self.check_staleness)
        self.check_staleness()

    def check_staleness(self) -> Staleness:
        """Hold the result on show against the model. Call it after replacing that result."""
        model, shown = self._vouched
        verdict = staleness(shown(), model)
        self.stale = verdict.notice
        return verdict

    def write_code(self, script: Script) -> None:
        """Add to a Lab's code what was done in this view. ``model`` is already defined there."""

    def _after_changes(self, model: MisticModel, refresh: Callable[[], object]) -> None:
        measurements = set()

        def notice(event: Event) -> None:
            if isinstance(event, RunStarted) and event.kind in MEASURING:
                measurements.add(event.run_id)
            finished = isinstance(event, RunFinished) and event.status == "done"
            if finished and event.run_id not in measurements and self.comm is not None:
                with self._lock, self.showing_errors():
                    refresh()

        self.on_close(model.subscribe(notice))

    def on_close(self, cleanup: Callable[[], object]) -> None:
        """Call ``cleanup()``, such as a subscription's handle, when the widget closes."""
        self._cleanups.callback(cleanup)

    def close(self) -> None:
        """Remove every display, stop listening to the model and free the parts."""
        # The garbage collector closes again, from whatever thread, and must not wait for the lock.
        if self.comm is None:
            return
        with self._lock:
            if self.comm is not None:
                self._cleanups.close()
                super().close()  # type: ignore[misc]
                close_tree([self.layout, *self.children])

    def show_error(self, error: BaseException) -> None:
        self.error = (
            str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
        )

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Show a failure in the widget: raised in a handler, it would reach nobody."""
        self.error = ""
        try:
            yield
        except Exception as error:
            self.show_error(error)

    def _prepare(self) -> None:
        """Fill in what depends on the user's traits, before any browser can meet the view."""

    def _at_once(self) -> AbstractContextManager[object]:
        """Send the browser several changes as one."""
        return self.front.hold_sync() if hasattr(self, "front") else nullcontext()

    def _draw(self) -> dict[str, Any]:
        """Update the parts, and return the scene."""
        return {}

    def _redraw(self, change: object = None) -> None:
        with self._lock:
            if self.comm is not None:
                self.scene = jsonable(self._draw())

    def _new_front(self) -> Front:
        sent = tuple(self.trait_names(front=True))
        return front_class(self.front_end, sent)(self, {n: self._as_json(n) for n in sent})

    def _as_json(self, name: str) -> Any:
        convert, value = self.trait_metadata(name, "to_json"), getattr(self, name)
        return convert(value, self) if convert else value

    def _mirror(self, name: str) -> None:
        setattr(self.front, name, self._as_json(name))
        if name != "error":
            self._outdate()

    def _outdate(self) -> None:
        self._snapshots = []
        self._picture.outdate()
        if self._parent is not None:
            self._parent._outdate()

    @traitlets.observe("children")
    def _adopt_children(self, change: Any) -> None:
        for child in change.new:
            if isinstance(child, Widget):
                child._parent = self
        self._outdate()

    def _on_set(self, **values: Any) -> None:
        for name, value in values.items():
            convert = self.trait_metadata(name, "from_json")
            setattr(self, name, convert(value, self) if convert else value)

    def _on_renew(self) -> None:
        """Replace a front that started too late: anywidget drops every message to it, for good."""
        old, self.front = self.front, self._new_front()
        self.set_trait("children", (self.front, *self.children[1:]))
        close_tree(old)

    def _announce_picture(self, mark: dict[str, Any]) -> None:
        if self.comm is not None:
            self.front._picture = mark

    # ipywidgets 7 has one, which would display the view wherever it is merely formatted.
    _ipython_display_ = None

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.comm is None:
            return {"text/plain": repr(self)}, {}
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        bundle: dict[str, Any] = {"text/plain": repr(self), WIDGET_VIEW: view}
        if self._picture.accompany(self.model_id):
            self.prepare_to_show()
        elif picture := self.current_snapshot():
            bundle["image/png"] = picture
        return bundle, {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"
