"""Where a job over a corpus runs. None of this changes its result."""

from dataclasses import dataclass

from pairsmith.corpus.corpus import Progress


@dataclass(frozen=True)
class Resources:
    threads: int | None = None
    """None for every core."""
    progress: Progress | None = None
