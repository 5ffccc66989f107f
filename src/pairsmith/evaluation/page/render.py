"""Filling in the page. The template escapes everything; tokens reach the script as JSON and become text nodes."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np

import pairsmith
from pairsmith.evaluation import figures
from pairsmith.evaluation.languages import label
from pairsmith.evaluation.measuring import Detail
from pairsmith.evaluation.page import charts
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.verdicts import loses_text, worst_language
from pairsmith.training.options import TrainingOptions

_MAIN_OPTIONS = ("preset", "vocab_size", "min_frequency", "max_token_length", "special_tokens", "seed")
_FOLDER = Path(__file__).parent
_COLUMNS = [figures.TOKENS, figures.RELATIVE, figures.RATE, figures.CEILING, figures.BYTES, figures.FERTILITY]
_COLUMNS += [figures.WHOLE, figures.PARTIAL, figures.SHORT, figures.MISSING, figures.EXACT]


def render(report: Report) -> str:
    results = report.results
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"label": label, "count": "{:,}".format, "json": _readable_json}
    environment.tests["losing"] = loses_text
    script = (_FOLDER / "page.js").read_text(encoding="utf-8")
    live = [(series, result.name) for series, result in enumerate(results) if result.name in report.details]
    return environment.get_template("page.html").render(
        report=report,
        results=results,
        several=len(results) > 1,
        suite=next((result.suite for result in results if result.suite), None),
        names=list(figures.row_labels(results)),
        columns=figures.filled(_COLUMNS, results),
        summary=figures.summary(results),
        charts=charts,
        worst_language=worst_language,
        settings=_settings,
        live=live,
        examples=_embedded([_examples(series, name, report.details[name]) for series, name in live]),
        vocabularies=[_embedded(_vocabulary(report.details[name])) for _, name in live],
        style=(_FOLDER / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=pairsmith.__version__,
    )


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    """The main training options, and the others where they are not at their default."""
    defaults = msgspec.to_builtins(TrainingOptions())
    shown = [
        name for name in config if name in _MAIN_OPTIONS or json.dumps(config[name]) != json.dumps(defaults.get(name))
    ]
    return {name: config[name] for name in shown}


def _examples(series: int, name: str, detail: Detail) -> dict[str, Any]:
    ids = {id_ for texts in detail.examples.values() for example in texts for id_ in example.tokens[::3]}
    spellings = {id_: detail.vocabulary.texts[id_] for id_ in sorted(ids)}
    return {"series": series, "name": name, "groups": list(detail.examples.items()), "spellings": spellings}


def _vocabulary(detail: Detail) -> dict[str, Any]:
    vocabulary, used = detail.vocabulary, np.flatnonzero(detail.uses)
    return {
        "texts": vocabulary.texts,
        "kinds": base64.b64encode(vocabulary.kinds.tobytes()).decode(),
        "kindNames": vocabulary.kind_names,
        "present": list(vocabulary.by_script()),
        "uses": dict(zip(used.tolist(), detail.uses[used].tolist(), strict=True)),
    }


def _embedded(value: Any) -> str:
    """JSON for a script element, which only a `<` could end. Surrogates become their escapes."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return text.encode(errors="backslashreplace").decode()


def _readable_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
