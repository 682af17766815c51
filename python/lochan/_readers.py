"""What those who have read rows through a `DeltaTable` have not seen of its later versions."""

from __future__ import annotations

from collections.abc import Container
from threading import RLock, Thread, current_thread
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lochan import _native
from lochan._handle import Version


class Unseen(NamedTuple):
    """Other writers' commits that a handle has moved past since its rows were read. A change
    that was computed from those rows conflicts with them, as it does with later ones."""

    runs: tuple[tuple[int, int], ...] = ()  # the first and last version of each, in order

    def after(self, old: Version, new: Version, own: Container[int | None] = ()) -> Unseen:
        """These, and the commits between two versions that are not among `own`."""
        is_same_table = old.is_of_table(new)
        runs = list(self.without(new.number + 1, old.number).runs if is_same_table else ())
        for number in range(old.number + 1 if is_same_table else 0, new.number + 1):
            if number not in own:
                first = runs.pop()[0] if runs and runs[-1][1] == number - 1 else number
                runs.append((first, number))
        return Unseen(tuple(runs))

    def without(self, first: int, last: int) -> Unseen:
        before = [(start, min(end, first - 1)) for start, end in self.runs if start < first]
        beyond = [(max(start, last + 1), end) for start, end in self.runs if end > last]
        return Unseen((*before, *beyond)) if first <= last else self

    def options(self, base: _native.Snapshot) -> _native.Write:
        return {"unseen": tuple((base, *run) for run in self.runs)} if self.runs else {}


class Readers:
    """A thread that has read goes by its own last read, and the other threads are its rivals. One
    that has not goes by the last read of any.

    `lock` is held for each call, and for as long as the handle's version must match."""

    def __init__(self, unseen: Unseen) -> None:
        self.lock = RLock()
        self._of_any = unseen
        self._of_threads: WeakKeyDictionary[Thread, Unseen] = WeakKeyDictionary()

    @property
    def unseen(self) -> Unseen:
        return self._of_threads.get(current_thread(), self._of_any)

    def read(self, unseen: Unseen) -> None:
        self._of_any = self._of_threads[current_thread()] = unseen

    def pass_over(self, old: Version, new: Version, own: Container[int | None] = ()) -> None:
        self._of_any = self._of_any.after(old, new, own)
        for thread, unseen in list(self._of_threads.items()):
            mine = own if thread is current_thread() else ()
            self._of_threads[thread] = unseen.after(old, new, mine)

    def excuse(self, first: int, last: int) -> None:
        """The calling thread has made these commits, or undone them."""
        self._of_any = self._of_any.without(first, last)
        if current_thread() in self._of_threads:
            self._of_threads[current_thread()] = self.unseen.without(first, last)

    def catch_up(self, old: Version, new: Version) -> None:
        """The calling thread has asked for the new version."""
        self._of_any = Unseen()
        self._of_threads.pop(current_thread(), None)
        for thread, unseen in list(self._of_threads.items()):
            self._of_threads[thread] = unseen.after(old, new)
