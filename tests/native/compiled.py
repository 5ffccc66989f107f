"""Compiling drivers.py, once for all the tests that use it."""

import functools
import importlib.util
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pairsmith


@functools.cache
def drivers():
    source = Path(__file__).with_name("drivers.py")
    declarations = Path(pairsmith.__file__).parent.parent
    linker = shlex.split(sysconfig.get_config_var("LDSHARED"))
    with tempfile.TemporaryDirectory() as folder:
        translated, library = f"{folder}/drivers.c", f"{folder}/drivers.so"
        subprocess.run([sys.executable, "-m", "cython", "-3", "-I", declarations, "-o", translated, source], check=True)
        subprocess.run([*linker, "-fPIC", "-I", sysconfig.get_path("include"), translated, "-o", library], check=True)
        spec = importlib.util.spec_from_file_location("drivers", library)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module
