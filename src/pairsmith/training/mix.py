"""The language mix: how much each group of a corpus counts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from pairsmith.errors import CorpusError, UsageError, option, option_name
from pairsmith.native.table import Table

_STEPS = 64
"""Counts are integers, so under fractional factors they are kept in 64ths."""
_MOST_LISTED = 30


@dataclass(frozen=True)
class Mix:
    sizes: dict[str, int]
    """Bytes of each group."""
    factors: dict[str, float]
    """How many times each group's text counts."""

    @classmethod
    def of(cls, groups: Mapping[str, Table], weights: Mapping[str, float], temperature: float) -> "Mix":
        """Shares go as size ** (1 / temperature), with the total unchanged; then each is multiplied by its weight."""
        require_groups(weights, groups)
        sizes = {name: sum(len(piece) * count for piece, count in table.counts()) for name, table in groups.items()}
        used = {name: size for name, size in sizes.items() if size and weights.get(name, 1)}
        if not used:
            raise CorpusError("every group that has text has the weight 0; there is nothing to train on")
        shares = {name: size ** (1 / temperature) for name, size in used.items()}
        scale = sum(used.values()) / sum(shares.values())
        return cls(sizes, {name: scale * shares[name] / size * weights.get(name, 1) for name, size in used.items()})

    @property
    def unit(self) -> int:
        """What one occurrence at factor 1 counts in `table`."""
        return 1 if all(factor % 1 == 0 for factor in self.factors.values()) else _STEPS

    def table(self, groups: dict[str, Table]) -> Table:
        """The groups' counts, each times its factor, added up. Each table is taken out of `groups` when it is done."""
        mixed = Table()
        for name in self.factors.keys() & groups.keys():
            if (factor := self.factors[name] * self.unit) == 1:
                mixed.absorb(groups.pop(name))
            else:
                mixed.add_all((piece, round(count * factor)) for piece, count in groups.pop(name).counts())
        return mixed

    def to_dict(self) -> dict[str, dict[str, float]]:
        factors = dict.fromkeys(self.sizes, 0.0) | self.factors
        total = sum(size * factors[name] for name, size in self.sizes.items())
        return {
            name: {"bytes": size, "factor": round(factors[name], 4), "share": round(size * factors[name] / total, 4)}
            for name, size in self.sizes.items()
        }


def require_groups(named: Iterable[str], groups: Collection[str]) -> None:
    for name in sorted(set(named) - set(groups)):
        raise UsageError(f"there is a weight for {name!r}, but the corpus has no such group. {describe_groups(groups)}")


def describe_groups(groups: Collection[str]) -> str:
    names = sorted(groups)
    listed = ", ".join(names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "..."])
    return (
        f"Its groups are {listed}: the values of {option_name('group_field')}, or else the files and folders inside "
        f"each path. A tally keeps them only if it was counted with {option('by_group', True)}"
    )
