"""The options that say where a job over a corpus runs: the fields of `Resources`."""

from pairsmith.cli.options import Threads


def resource_options(threads: Threads = None) -> None: ...
