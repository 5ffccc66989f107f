"""Choosing between the two builds of a kernel.

On x86-64, setup.py compiles some kernels a second time, for AVX2, into a folder `avx2` beside their source. A room
that has such kernels searches that folder first, so `import` finds whichever build suits this processor.
"""

import os
from collections.abc import Iterable

from pairsmith.native.cpu import runs_avx2_kernels


def best_build_first(folders: Iterable[str]) -> list[str]:
    """A package's `__path__`. PAIRSMITH_BASELINE=1 keeps to the build that runs on any processor."""
    if os.getenv("PAIRSMITH_BASELINE") == "1" or not runs_avx2_kernels():
        return list(folders)
    return [*(os.path.join(folder, "avx2") for folder in folders), *folders]
