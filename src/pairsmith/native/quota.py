"""The CPU quota of a container. It shows all of the host's cores, but may run on only a few cores' worth of time."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


@functools.cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest limit of this process's control groups, in cores and rounded up. None if there is none."""
    limits = (_limit(folder) for folder in _groups(root))
    return min((limit for limit in limits if limit), default=None)


def _groups(root: Path) -> Iterator[Path]:
    """Each group and those above it. In a container, the top of what is mounted may be the process's own group."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mounts = {controllers, "cpu"} if controllers else {""}  # version 2 names no controllers
        group = PurePosixPath(name.lstrip("/"))
        for mount in mounts:
            yield from (root / "sys/fs/cgroup" / mount / each for each in (group, *group.parents))


def _limit(group: Path) -> int | None:
    """No limit is spelled "max" in version 2, and -1 in version 1."""
    text = _read(group / "cpu.max") or f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
    match text.split():
        case [quota, period] if quota.isdigit() and period.isdigit():
            return math.ceil(int(quota) / int(period))
    return None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
