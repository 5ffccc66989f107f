"""The options that say where a job over a corpus runs: the fields of `Resources`."""

from typing import Annotated

from pairsmith.cli.options import Threads
from pairsmith.cli.parameters import Option

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler, as in tcp://host:8786.")
]
MaxMemory = Annotated[
    str | None,
    Option(metavar="SIZE", help="As in 8GB. Past it counts go to disk, and training leaves out the rarest pieces."),
]


def cluster_options(threads: Threads = None, scheduler: Scheduler = None) -> None:
    """For commands that encode a corpus."""


def resource_options(threads: Threads = None, scheduler: Scheduler = None, max_memory: MaxMemory = None) -> None:
    """For commands that count its pieces."""
