"""Texts that tell two forms of a tokenizer apart, and how many of them do."""

import importlib.resources

from pairsmith.encoding.engine import Engine
from pairsmith.spec.spec import Spec


def documents() -> list[str]:
    """The files of the built-in suite: one for each language, and a few of code."""
    suite = importlib.resources.files("pairsmith") / "evaluation" / "suite"
    files = sorted((file for part in ("languages", "samples") for file in (suite / part).iterdir()), key=str)
    return [file.read_text(encoding="utf-8") for file in files]


def how_often_unlike(original: Spec, copy: Spec) -> str:
    """A measurement, as a sentence."""
    whole = documents()
    lines = [line for document in whole for line in document.splitlines() if line]
    ours, theirs = (_ids(spec, [*lines, *whole]) for spec in (original, copy))
    differs = [first != second for first, second in zip(ours, theirs, strict=True)]
    return (
        f"In the built-in sample of languages and code, that is so for {sum(differs[: len(lines)])} of {len(lines)} "
        f"lines and {sum(differs[len(lines) :])} of {len(whole)} whole documents"
    )


def _ids(spec: Spec, texts: list[str]) -> list[list[int]]:
    engine = Engine(spec)
    return engine.encode(texts, engine.job(False, None, "drop"), 1).batch().tolist()
