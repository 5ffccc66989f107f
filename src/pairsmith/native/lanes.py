"""A map over items that are costly to draw, such as the blocks of compressed files.

A lane is a generator. Only one thread at a time can draw from it, but many lanes can be drawn from side by side. A lane
yields items, and further lanes, whose items then stand in its place:

    corpus ─┬─ a.jsonl.zst ── 1 2 3 4 5 ...      A worker draws from the first lane that no other is drawing from,
            ├─ b.parquet ─┬─ row group ── 1 2    lets go of that lane, and then works on what it drew.
            │             └─ row group ── 1      So no more lanes are open than it takes to keep the workers busy.
            └─ ...

The caller gets the results from top to bottom and from left to right. Only a few may wait for their turn. Past that,
only the lane that the caller has reached goes on, unless waiting results can be set aside.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from types import GeneratorType
from typing import Any, Generic, NamedTuple, TypeVar

from pairsmith.native.parallel import Workers

R = TypeVar("R")
Lane = Generator[Any, None, None]

_END = object()
_MOST_SET_ASIDE = 100_000


class Among(NamedTuple):
    """A lane yields this before it takes much memory. Until it ends, only the first so many lanes go on."""

    lanes: int


ALONE = Among(1)


def flattened(lane: Lane) -> Iterator[Any]:
    """The items in order, drawn on the calling thread."""
    for item in lane:
        if isinstance(item, GeneratorType):
            yield from flattened(item)
        elif not isinstance(item, Among):
            yield item


def map_lanes(
    function: Callable[[Any], R], lane: Lane, workers: Workers, set_aside: Callable[[R], R] | None = None
) -> Iterator[R]:
    """Results and errors come in the items' order.

    A worker that would be idle may replace a waiting result with `set_aside(result)`, which should take little memory.
    """
    if workers.count == 1:
        return map(function, flattened(lane))
    return _Traffic(function, lane, workers, set_aside).results()


class _Slot:
    """An item's place in the order, and later its outcome."""

    __slots__ = ("error", "is_aside", "is_ready", "value")

    def __init__(self) -> None:
        self.value: Any = None
        self.error: BaseException | None = None
        self.is_ready = self.is_aside = False


class _OpenLane:
    def __init__(self, items: Lane) -> None:
        self.items = items
        self.drawn: deque[_Slot | _OpenLane] = deque()
        """What the caller has yet to take."""
        self.is_busy = self.is_over = False
        self.width = sys.maxsize


class _Traffic(Generic[R]):
    """One lock guards all of this, and is never held while an item is drawn or worked on."""

    def __init__(
        self, function: Callable[[Any], R], lane: Lane, workers: Workers, set_aside: Callable[[R], R] | None
    ) -> None:
        self._function, self._workers, self._set_aside = function, workers, set_aside
        self._lock = threading.RLock()
        self._caller_may_go_on = threading.Condition(self._lock)
        self._caller_waits = False
        self._reached = _OpenLane(lane)
        """The lane that the caller takes from."""
        self._open = [self._reached]
        """The lanes that have more to give, in order."""
        self._serving = 0
        """Workers."""
        self._called_at_once = 1
        self._held = self._aside = 0
        """Slots that the caller has yet to take."""
        self._movable: dict[_Slot, None] = {}
        """Results that could be set aside, with the newest last."""

    # The caller's side.

    def results(self) -> Iterator[R]:
        try:
            yield from self._results_of(self._reached)
        finally:
            with self._lock:
                self._open.clear()
                self._movable.clear()

    def _results_of(self, lane: _OpenLane) -> Iterator[R]:
        while taken := self._take_from(lane):
            if isinstance(taken, _OpenLane):
                yield from self._results_of(taken)
            elif taken.error is not None:
                raise taken.error
            else:
                yield taken.value

    def _take_from(self, lane: _OpenLane) -> _Slot | _OpenLane | None:
        """Wait for the next thing in a lane. None at its end."""
        with self._lock:
            self._reached = lane
            while not self._can_take():
                self._caller_waits = True
                self._call_for_help()
                self._caller_may_go_on.wait()
            self._caller_waits = False
            taken = lane.drawn.popleft() if lane.drawn else None
            if isinstance(taken, _Slot):
                self._movable.pop(taken, None)
                if taken.is_aside:
                    self._aside -= 1
                else:
                    self._held -= 1
            self._call_for_help()
            return taken

    def _can_take(self) -> bool:
        drawn = self._reached.drawn
        if not drawn:
            return self._reached.is_over
        return isinstance(drawn[0], _OpenLane) or drawn[0].is_ready

    def _wake_caller(self) -> None:
        if self._caller_waits and self._can_take():
            self._caller_waits = False
            self._caller_may_go_on.notify()

    # What there is to do.

    def _call_for_help(self) -> None:
        """More workers start to serve, if there is work. Twice as many come each time, until one finds none."""
        idle = self._workers.count - self._serving
        if idle and (self._free_lane() or self._should_set_aside()):
            called = min(self._called_at_once, idle)
            self._serving += called
            self._called_at_once = 2 * called
            for _ in range(called):
                self._workers.submit(self._serve)

    def _free_lane(self) -> _OpenLane | None:
        ahead, width = self._workers.ahead, len(self._open)
        for index, lane in enumerate(self._open):
            width = min(width, lane.width)
            if index >= width:
                break
            has_room = self._held < ahead or (lane is self._reached and len(lane.drawn) < ahead)
            if has_room and not lane.is_busy:
                return lane
        return None

    def _should_set_aside(self) -> bool:
        """Not if the caller is what holds things up."""
        is_full = self._held >= self._workers.ahead
        return bool(self._movable and self._open) and is_full and self._caller_waits and self._aside < _MOST_SET_ASIDE

    # A worker's side.

    def _serve(self) -> None:
        while self._do_one_thing():
            if self._workers.have_backlog():  # other tasks go first
                self._workers.submit(self._serve)
                return

    def _do_one_thing(self) -> bool:
        with self._lock:
            if lane := self._free_lane():
                lane.is_busy = True
                self._held += 1
            elif self._should_set_aside():
                slot, _ = self._movable.popitem()
                slot.is_ready = False
            else:
                self._serving -= 1
                self._called_at_once = 1
                return False
            self._call_for_help()
        if lane:
            self._advance(lane)
        else:
            self._move_aside(slot)
        return True

    def _advance(self, lane: _OpenLane) -> None:
        slot = _Slot()
        try:
            item = next(lane.items, _END)
        except BaseException as error:
            item, slot.error = None, error
        with self._lock:
            lane.is_busy = False
            is_work = self._note(lane, item, slot)
            self._wake_caller()
            if is_work:
                self._call_for_help()
        if is_work:
            self._fill(slot, self._function, item)
            del item  # its memory is free before the caller sees the result
            with self._lock:
                slot.is_ready = True
                if self._set_aside and slot.error is None:
                    self._movable[slot] = None
                self._wake_caller()

    def _note(self, lane: _OpenLane, item: Any, slot: _Slot) -> bool:
        """Record what a lane has given. Returns whether that is to be worked on."""
        if not self._open:  # the caller has left
            return False
        if slot.error is not None:
            slot.is_ready = True
            lane.drawn.append(slot)
            return False
        if item is _END:
            lane.is_over = True
            self._open.remove(lane)
        elif isinstance(item, Among):
            lane.width = item.lanes
        elif isinstance(item, GeneratorType):
            inner = _OpenLane(item)
            lane.drawn.append(inner)
            self._open.insert(self._open.index(lane), inner)
        else:
            lane.drawn.append(slot)
            return True
        self._held -= 1  # no slot was needed
        return False

    def _move_aside(self, slot: _Slot) -> None:
        assert self._set_aside is not None
        self._fill(slot, self._set_aside, slot.value)
        with self._lock:
            slot.is_ready = slot.is_aside = True
            self._held -= 1
            self._aside += 1
            self._wake_caller()

    @staticmethod
    def _fill(slot: _Slot, function: Callable[[Any], Any], argument: Any) -> None:
        try:
            slot.value = function(argument)
        except BaseException as error:
            slot.error = error
