"""The language mix: how much each group of a corpus counts."""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from pairsmith.errors import CorpusError
from pairsmith.native.count_table import CountTable

_FINE_UNIT = 64
"""Counts are integers, so under fractional factors they are kept in 64ths."""


class Mix(Struct, frozen=True):
    sizes: dict[str, int]
    """The bytes of each group."""
    factors: dict[str, float]
    """How many times each group's text counts. A group that does not count is left out."""

    @classmethod
    def of(cls, groups: Mapping[str, CountTable], weights: Mapping[str, float], temperature: float) -> "Mix":
        """Shares go as size ** (1 / temperature), with the total unchanged; then each is multiplied by its weight."""
        sizes = {name: table.total_bytes() for name, table in groups.items()}
        used = {name: size for name, size in sizes.items() if size and weights.get(name, 1)}
        if not used:
            raise CorpusError("every group that has text has the weight 0; there is nothing to train on")
        shares = {name: size ** (1 / temperature) for name, size in used.items()}
        scale = sum(used.values()) / sum(shares.values())
        factors = {name: scale * shares[name] / size * weights.get(name, 1) for name, size in used.items()}
        return cls(sizes, factors)

    @property
    def unit(self) -> int:
        """What one occurrence at factor 1 counts in the sum."""
        all_whole = all(factor % 1 == 0 for factor in self.factors.values())
        return 1 if all_whole else _FINE_UNIT

    def take_sum(self, groups: dict[str, CountTable]) -> CountTable:
        """Add up the groups' counts, each times its factor. `groups` is emptied on the way, to free its memory."""
        total = CountTable(max(table.threads for table in groups.values()))
        for name in self.factors.keys() & groups.keys():
            groups.pop(name).map(partial(total.absorb, factor=self.factors[name] * self.unit))
        groups.clear()
        return total

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Each group's bytes, factor and share, for the report."""
        factors = dict.fromkeys(self.sizes, 0.0) | self.factors
        total = sum(size * factors[name] for name, size in self.sizes.items())
        return {
            name: {"bytes": size, "factor": round(factors[name], 4), "share": round(size * factors[name] / total, 4)}
            for name, size in self.sizes.items()
        }
