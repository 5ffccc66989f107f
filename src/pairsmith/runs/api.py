"""`pairsmith.train`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.options import Reading
from pairsmith.corpus.resources import Resources
from pairsmith.output import StrPath, check_writable, write_files
from pairsmith.runs.run import Run, run_training
from pairsmith.spec import tokenizer_json
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.options import options_from


def train(
    files: Paths | None = None,
    *,
    texts: Iterable[str | bytes] | None = None,
    output: StrPath | None = None,
    config: StrPath | Mapping[str, Any] | None = None,
    report: bool = True,
    force: bool = False,
    **options: Any,
) -> Tokenizer:
    """Train a tokenizer on files, folders and globs, or on an iterable of texts.

    >>> tok = pairsmith.train(["corpus/"], vocab_size=96_000, preset="llama3")
    >>> tok = pairsmith.train(texts=(row["text"] for row in dataset), output="out")

    `options` are those of `pairsmith train`, with underscores: `vocab_size`, `preset`, `special_tokens`, `separator`
    and so on. They override `config`. With `output`, the tokenizer and its report are written to that folder.
    """
    return train_and_write(files, texts, output, config, report, force, options).tokenizer


def train_and_write(
    files: Paths | None,
    texts: Iterable[str | bytes] | None,
    output: StrPath | None,
    config: StrPath | Mapping[str, Any] | None,
    report: bool,
    force: bool,
    options: dict[str, Any],
) -> Run:
    reading: Any = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    resources = Resources(**{name: options.pop(name) for name in Resources.__annotations__ if name in options})
    training = options_from(config, options)
    if output is not None:
        check_writable((Path(output, name) for name in tokenizer_json.FILES), force=force)
    run = run_training(Corpus.of(files, texts, **reading), training, resources)
    if output is not None:
        write_files(output, tokenizer_json.write(run.tokenizer.spec), force=force)
    return run
