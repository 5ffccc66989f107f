"""The errors that bad input raises, and the warning that questionable input gives."""

import importlib
import os
import warnings
from types import ModuleType


class PairsmithError(Exception):
    """Base of every error that bad input raises. The message names the cause and the place."""


class UsageError(PairsmithError, ValueError):
    """An option has a value, or options form a combination, that cannot work."""


class TokenizerFileError(PairsmithError):
    """A tokenizer cannot be found, read or run."""


class PatternError(TokenizerFileError):
    """A regular expression is malformed, unsupported or past a limit."""


class CorpusError(PairsmithError):
    """A corpus cannot be found or read."""


class EncodeError(PairsmithError, ValueError):
    """A text cannot be encoded without loss."""


class DecodeError(PairsmithError, ValueError):
    """An id is not in the vocabulary."""


class OutputError(PairsmithError):
    """An output exists already or cannot be written."""


class PairsmithWarning(UserWarning):
    """The work goes on, but the user should know."""


def warn(message: str) -> None:
    warnings.warn(message, PairsmithWarning, stacklevel=3)


def require_choice(option: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise UsageError(f"{option} must be one of {', '.join(map(str, choices))}, not {value!r}")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PairsmithError(f"{purpose} needs {module}: pip install 'pairsmith[{extra}]'") from error


def describe_os_error(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)
