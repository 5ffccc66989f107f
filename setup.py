"""Compile the kernels: every module that imports `cython`.

PAIRSMITH_SANITIZE names the sanitizers to build them with: `address,undefined` or `thread`.
"""

import os
import re
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
BUILD = Path("build/cython")
SANITIZERS = os.getenv("PAIRSMITH_SANITIZE")
SANITIZE = [f"-fsanitize={SANITIZERS}", "-fno-sanitize-recover=all"] if SANITIZERS else []
# No -march: a wheel must run on any CPU of its architecture.
FLAGS = [*(["-O1", "-g1"] if SANITIZE else ["-O3", "-g0"]), "-fno-strict-aliasing", *SANITIZE]

IS_X86_64 = sysconfig.get_platform().endswith("x86_64")
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2"]
BUILT_TWICE = {
    "pairsmith.models.bpe.chain",
    "pairsmith.models.bpe.short_merger",
    "pairsmith.native.draft",
    "pairsmith.native.json_field",
    "pairsmith.native.probes",
    "pairsmith.native.utf8",
    "pairsmith.splitting.spans",
}
"""The kernels that gain from AVX2. src/pairsmith/native/builds.py chooses between their two builds."""


def kernel(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to(SOURCE).with_suffix("").parts),
        [str(source)],
        define_macros=[] if IS_X86_64 else [("__builtin_cpu_supports(name)", "0")],
        extra_compile_args=FLAGS,
        extra_link_args=SANITIZE,
    )


def for_avx2(translated: Extension) -> Extension:
    """The same C file once more. It is copied, because an object file is named after its source."""
    *room, module = translated.name.split(".")
    for root in (SOURCE, BUILD):  # an editable install puts the result in the first
        root.joinpath(*room, "avx2").mkdir(parents=True, exist_ok=True)
    copy = shutil.copy2(translated.sources[0], BUILD.joinpath(*room, "avx2"))
    name = ".".join([*room, "avx2", module])
    return Extension(name, [copy], extra_compile_args=FLAGS + AVX2_FLAGS, extra_link_args=SANITIZE)


def is_kernel(source: Path) -> bool:
    return bool(re.search(r"(?m)^(import|from) cython\b", source.read_text(encoding="utf-8")))


kernels = cythonize(
    [kernel(source) for source in sorted(SOURCE.rglob("*.py")) if is_kernel(source)],
    build_dir=str(BUILD),
    include_path=[str(SOURCE)],
    compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
)
if IS_X86_64:
    kernels += [for_avx2(translated) for translated in kernels if translated.name in BUILT_TWICE]

setup(ext_modules=kernels, options={"build_ext": {"parallel": os.cpu_count()}})
