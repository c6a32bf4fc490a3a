"""Puts, gets, signals, waits and atomics."""

from typing import Literal, TypeAlias

from symra import _core
from symra._arrays import Array

Compare: TypeAlias = Literal["==", "!=", ">", ">=", "<", "<="]
SignalOp: TypeAlias = Literal["set", "add"]


class OneSided:
    """The one-sided half of an `Instance`. All calls are thread-safe.

    A view of this PE's own symmetric array names the same elements on every PE. A word is such a view with
    one 32- or 64-bit integer in it, as `flags[3:4]` is.
    """

    _session: _core.Session

    def put(self, target: Array, source: Array, pe: int) -> None:
        """Copies `source` into `pe`'s copy of `target`. Returns when `source` may be reused."""
        self._session.put(target, source, pe)

    def get(self, target: Array, source: Array, pe: int) -> None:
        """Copies `pe`'s copy of `source` into `target`."""
        self._session.get(target, source, pe)

    def fence(self) -> None:
        """Earlier puts reach each PE before later ones do."""
        self._session.fence()

    def quiet(self) -> None:
        """Completes every earlier put."""
        self._session.quiet()

    def signal(self, word: Array, value: int, pe: int, op: SignalOp = "set") -> None:
        """Sets or adds to a word of `pe`, which then also sees this thread's completed puts."""
        self._session.signal(word, value, pe, op)

    def put_signal(
        self, target: Array, source: Array, word: Array, value: int, pe: int, op: SignalOp = "set"
    ) -> None:
        """A put and a signal. A PE that sees the signal also sees the data."""
        self._session.put_signal(target, source, word, value, pe, op)

    def wait_until(self, words: Array, compare: Compare, value: int, sender: int | None = None) -> None:
        """Waits until all of this PE's `words` compare true with `value`.

        Naming the PE that will write a single word lets the wait fail as soon as that PE has left.
        """
        self._session.wait_until(words, compare, value, -1 if sender is None else sender)

    def wait_any(self, words: Array, compare: Compare, value: int) -> int:
        """Waits until one of this PE's `words` compares true with `value`, and returns its index."""
        return self._session.wait_any(words, compare, value)

    def test(self, words: Array, compare: Compare, value: int) -> bool:
        """Whether `wait_until` would return at once."""
        return self._session.test(words, compare, value)

    def atomic_load(self, word: Array, pe: int) -> int:
        """Reads a word of `pe`. Like all atomics, it acquires and releases."""
        return self._session.atomic("load", word, 0, 0, pe)

    def atomic_swap(self, word: Array, value: int, pe: int) -> int:
        """Stores `value` in a word of `pe`, and returns the previous value."""
        return self._session.atomic("swap", word, value, 0, pe)

    def compare_swap(self, word: Array, expected: int, value: int, pe: int) -> int:
        """Stores `value` if the word holds `expected`, and returns the previous value."""
        return self._session.atomic("compare-swap", word, value, expected, pe)

    def fetch_add(self, word: Array, value: int, pe: int) -> int:
        """Adds to a word of `pe`, and returns the previous value."""
        return self._session.atomic("add", word, value, 0, pe)

    def fetch_and(self, word: Array, value: int, pe: int) -> int:
        """As `fetch_add`, with a bitwise and."""
        return self._session.atomic("and", word, value, 0, pe)

    def fetch_or(self, word: Array, value: int, pe: int) -> int:
        """As `fetch_add`, with a bitwise or."""
        return self._session.atomic("or", word, value, 0, pe)

    def fetch_xor(self, word: Array, value: int, pe: int) -> int:
        """As `fetch_add`, with a bitwise exclusive or."""
        return self._session.atomic("xor", word, value, 0, pe)
