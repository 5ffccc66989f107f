"""Run a command, then print its seconds and peak memory on a last line: stopwatch.py PROGRAM [ARGUMENT]...

This is a small process of its own because on Linux a child's peak memory starts at that of its parent.
"""

import os
import resource
import sys
import time


def peak_mb(usage: resource.struct_rusage) -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * bytes_per_unit / 1e6


if __name__ == "__main__":
    started = time.perf_counter()
    child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    print(f"\n{seconds} {peak_mb(usage)}")
    sys.exit(os.waitstatus_to_exitcode(status))
