import functools
import io
import os
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import outside
import pytest
import skips
from skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401 (hooks)
from support import SUITE

import pairsmith
from pairsmith import cli as command_line

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, monkeypatch):
    """Run a command in this process: `cli("encode", path, stdin=b"text")`."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capfd.readouterr()
        status = command_line.run([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder with samples/ and ntrex/, which come from outside and are not in the repository."""
    folder = Path(os.environ.get("PAIRSMITH_SHARED", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("PAIRSMITH_SHARED does not name the folder with samples/ and ntrex/")
    return folder


@pytest.fixture(scope="session")
def fetch():
    """Call one of `outside`'s functions. Without a network that skips the test."""

    def call(function, *arguments):
        try:
            return function(*arguments)
        except Exception as error:
            if not skips.is_offline(error):
                raise
            pytest.skip(f"there is no network for {function.__name__}({', '.join(map(repr, arguments))})")

    return call


@pytest.fixture(scope="session")
def torch_packages():
    """What `run_with` takes to run a script with torch and accelerate."""
    if not all(folder.is_dir() for folder in outside.TORCH):
        pytest.skip("torch is not installed for the tests; scripts/setup-torch does that")
    return os.pathsep.join(map(str, outside.TORCH))


@pytest.fixture(scope="session")
def real(fetch):
    """The path of a real tokenizer.json: `real("gpt2")`."""
    return lambda name: fetch(outside.vocabulary, name)


@pytest.fixture(scope="session")
def loaded(real):
    """A real tokenizer, loaded once: `loaded("gpt2")`."""
    return functools.cache(lambda name: pairsmith.load(real(name)))


@pytest.fixture(scope="session")
def small():
    """A byte-level tokenizer of 2,000 tokens, trained on the built-in suite."""
    with warnings.catch_warnings(action="ignore"):
        return pairsmith.train(texts=SUITE.values(), vocab_size=2000)
