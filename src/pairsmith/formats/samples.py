"""Texts that tell two forms of a tokenizer apart, and how many of them do."""

import importlib.resources

from pairsmith.encoding.engine import Engine
from pairsmith.spec.spec import Spec

_RULES = "-=*._"


def documents() -> list[str]:
    """The files of the built-in suite: one for each language, and a few of code."""
    suite = importlib.resources.files("pairsmith") / "evaluation" / "suite"
    files = sorted((file for part in ("languages", "samples") for file in (suite / part).iterdir()), key=str)
    return [file.read_text(encoding="utf-8") for file in files]


def how_often_unlike(original: Spec, copy: Spec) -> str:
    """A measurement, as a sentence."""
    whole = documents()
    lines = [line for document in whole for line in document.splitlines() if line]
    # Cuts that are equally good, between which rounding decides, are rare in prose and usual in such runs.
    ruled = [f"{line} {_RULES[number % len(_RULES)] * (3 + number % 37)}" for number, line in enumerate(lines)]
    engines = Engine(original), Engine(copy)

    def share(texts: list[str]) -> str:
        ours, theirs = (_ids(engine, texts) for engine in engines)
        return f"{sum(first != second for first, second in zip(ours, theirs, strict=True))} of {len(texts)}"

    return (
        f"In the built-in sample of languages and code, ids change in {share(lines)} lines and {share(whole)} whole "
        f"documents, and in {share(ruled)} lines that end in a run such as -----"
    )


def _ids(engine: Engine, texts: list[str]) -> list[list[int]]:
    return engine.encode(texts, engine.job(False, None, "drop"), 1).batch().tolist()
