"""The command line: arguments and display only.

Exit status: 0 done, 1 bad input or a failed check, 2 wrong usage, 130 interrupted.
"""

import gc
import importlib
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

import pairsmith
from pairsmith.cli import commands
from pairsmith.cli.terminal import say
from pairsmith.errors import PairsmithError, PairsmithWarning, UsageError, describe_os_error


def _version(wanted: bool) -> None:
    if wanted:
        print(f"pairsmith {pairsmith.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, evaluate, adapt, repair and run BPE tokenizers, and pack datasets into token shards."""


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    files = sorted(os.listdir(commands.__path__[0]))
    names = [file.removesuffix(".py") for file in files if file.endswith(".py") and not file.startswith("_")]
    for name in [name for name in names if name in arguments[:1]] or names:
        app.command(name)(importlib.import_module(f"{commands.__name__}.{name}").command)
    return app


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", PairsmithWarning)
        warnings.showwarning = _show_warning
        try:
            try:
                _app(arguments)(arguments, prog_name="pairsmith")
            finally:
                sys.stdout.flush()
        except SystemExit as stop:
            return int(stop.code or 0)
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except PairsmithError as error:
            say(f"error: {error}")
            return 2 if isinstance(error, UsageError) else 1
        except MemoryError as error:
            say(f"error: out of memory{f': {error}' if error.args else ''}")
        except OSError as error:
            say(f"error: {f'{error.filename}: ' if error.filename else ''}{describe_os_error(error)}")
    return 1


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start threads that nothing here uses
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
    gc.set_threshold(200_000)  # a vocabulary is very many small objects, none in a cycle
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
