"""Compile the kernels: every module that imports `cython`.

PAIRSMITH_SANITIZE=1 builds them with AddressSanitizer and UndefinedBehaviorSanitizer.
"""

import os
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if os.getenv("PAIRSMITH_SANITIZE") else []
# No -march: a wheel must run on any CPU of its architecture.
FLAGS = [*(["-O1", "-g1"] if SANITIZE else ["-O3", "-g0"]), "-fno-strict-aliasing", *SANITIZE]

kernels = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [str(path)],
        extra_compile_args=FLAGS,
        extra_link_args=SANITIZE,
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if re.search(r"(?m)^(import|from) cython\b", path.read_text(encoding="utf-8"))
]

setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build/cython",
        include_path=[str(SOURCE)],
        compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
