"""Where a job over a corpus runs. Only `max_memory` can change its result, and then the report says how."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pairsmith.corpus.corpus import Progress
from pairsmith.errors import UsageError, option_name

LEAST_MEMORY = 200 * 10**6


@dataclass(frozen=True)
class Resources:
    threads: int | None = None
    """None for every core; on a cluster, for one thread a task."""
    progress: Progress | None = None
    executor: Any = None
    """A `concurrent.futures` executor or a Dask client. It is left running."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    max_memory: int | str | None = None
    """For counting pieces and training: bytes, or a size such as "8GB"."""

    def __post_init__(self) -> None:
        if self.executor is not None and self.scheduler is not None:
            raise UsageError("give an executor or a scheduler, not both")
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise UsageError(f"executor must be a concurrent.futures executor, not {type(self.executor).__name__}")
        if self.memory is not None and self.memory < LEAST_MEMORY:
            raise UsageError(
                f"{option_name('max_memory')} must be at least 200MB, not {self.max_memory}; give a unit, as in 8GB"
            )

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Resources":
        """Remove the fields' names from some keyword arguments."""
        return cls(**{name: options.pop(name) for name in cls.__annotations__ if name in options})

    @classmethod
    def for_encoding(cls, options: dict[str, Any]) -> "Resources":
        """Likewise, for a job whose memory is bounded anyway."""
        if "max_memory" in options:
            raise UsageError("there is no option 'max_memory' here: encoding a corpus runs in bounded memory")
        return cls.taken_from(options)

    @property
    def memory(self) -> int | None:
        return None if self.max_memory is None else amount(option_name("max_memory"), self.max_memory, "8GB")

    @property
    def distributed(self) -> bool:
        return self.executor is not None or self.scheduler is not None


_POWERS: Mapping[str, int] = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def amount(option: str, value: float | str, example: str) -> int:
    """A number that may be spelled 100M, 1.5GB, 2GiB, 1e8 or 100_000. A lone B is refused: billion, or bytes?"""
    number = r"(\d{1,20}(?:\.\d{0,20})?(?:e\+?\d\d?)?)"
    match = re.fullmatch(number + r" ?(?:([kmgt])(i?)b?)?", str(value).strip().lower().replace("_", ""))
    if not match:
        raise UsageError(f"{option} must be a number or a size such as {example}, not {value!r}")
    return round(float(match[1]) * (1024 if match[3] else 1000) ** _POWERS[match[2] or ""])
