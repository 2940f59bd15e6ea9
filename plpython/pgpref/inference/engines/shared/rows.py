"""What an engine is told of the rows for which it plans."""

from typing import NamedTuple

from pgpref.events.formula import Formula

# A plan that holds more is not worth its place in the cache.
MOST_KEPT_BYTES = 8 << 20


class RowEvent(NamedTuple):
    """A formula over any word that has so many items of each letter."""

    formula: Formula
    letter_sizes: tuple[int, ...]
    sole: int

    @property
    def size(self) -> int:
        return sum(self.letter_sizes)

    def sorted_word(self) -> list[int]:
        return [letter for letter, size in enumerate(self.letter_sizes) for _ in range(size)]
