"""The options of `evaluate`."""

import math
import os
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Annotated

from pairsmith.corpus.options import FileOptions, ReadOptions
from pairsmith.corpus.resources import ThreadOptions
from pairsmith.errors import UsageError, option, option_name
from pairsmith.formats.options import Source
from pairsmith.options.declaring import Argument, Option, Options

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from pairsmith.evaluation.suites import SuiteSource

SUITE = Option(
    "Evaluate on these texts in place of the built-in ones: a folder with a file for each language, or a file of "
    "records with a group field.",
    "DIR",
)


class GateOptions(Options, section="Comparing with a baseline"):
    """For a check that passes or fails."""

    baseline: Annotated[
        Source | None,
        Option("Fail if a language needs more tokens than with this tokenizer or saved report.", "TOKENIZER"),
    ] = None
    max_regression: Annotated[
        float | None,
        Option(
            "Allow this many percent more tokens than `baseline` needs, in place of none.",
            "PERCENT",
            wanted="a percentage",
        ),
    ] = None


class EvaluateArguments(GateOptions, FileOptions, ThreadOptions, section="The texts", kw_only=False):
    """Of `pairsmith.evaluate`."""

    tokenizers: Annotated[
        "Source | Iterable[Source] | Mapping[str, Source]",
        Argument("Each is a file, a folder, a Hugging Face hub name, or a saved report.", "TOKENIZER..."),
    ]
    suite: Annotated["SuiteSource", SUITE] = None
    _: KW_ONLY
    group_field: Annotated[
        str | None, Option("In a file of records, this field holds the language, if it is not named group.", "NAME")
    ] = None
    parallel: Annotated[
        bool,
        Option("Take groups with as many texts as English for its translations.", flag="--parallel/--not-parallel"),
    ] = True
    seed: Annotated[int, Option("This seed draws the samples behind the intervals.", "N")] = 0

    def __post_init__(self) -> None:
        if self.max_regression is not None:
            name = option_name("max_regression")
            if self.baseline is None:
                raise UsageError(f"{name} needs {option_name('baseline')}")
            if not 0 <= self.max_regression < math.inf:
                raise UsageError(f"{name} takes a percentage of 0 or more, not {self.max_regression!r}")
        if self.given().get("lines") is False and not self.separator:
            raise UsageError(f"each line of a suite's file is a text; {option('separator')} gives longer texts")
        if not isinstance(self.suite, str | os.PathLike):
            instead = f"there is no {option_name('suite')}" if self.suite is None else "the suite is a mapping"
            for name in self.changed(ReadOptions):
                raise UsageError(f"{option_name(name)} says how to read a suite's files, and {instead}")

    def require_nothing_to_measure(self) -> None:
        """For a call that has only saved reports."""
        for name in ("suite", "parallel", "seed", "threads"):
            if getattr(self, name) != self.declarations[name].default:
                spelled = option(name, False, flag="--not-parallel") if name == "parallel" else option_name(name)
                raise UsageError(
                    f"a saved report is not measured again, so {spelled} would do nothing. Give its tokenizer"
                )
