"""Loading a file and encoding a first line, against the file's own library.

In the first table both sides have just done the same with another file of that format, so that their imports are done.
The second times whole processes. llama.cpp is there as `llama-tokenize`, which is a program of its own.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import outside

LINE = "The quick brown fox jumps over the lazy dog, 13 times a day."
TIME_CALL, WHOLE = "--time-call", "--whole"
"""The first arguments with which this script runs itself, for one timed run."""


def in_pairsmith(path: str) -> list[int]:
    import pairsmith

    return pairsmith.load(path).encode(LINE)


def in_sentencepiece(path: str) -> list[int]:
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(path).encode(LINE)


def in_tokenizers(path: str) -> list[int]:
    import tokenizers

    return tokenizers.BertWordPieceTokenizer(path, lowercase=Path(path).name == "bert-vocab.txt").encode(LINE).ids


def in_mistral_common(path: str) -> list[int]:
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    return Tekkenizer.from_file(path).encode(LINE, bos=True, eos=False)


def in_llama_cpp(path: str) -> list[int]:
    command = ["llama-tokenize", "--model", path, "--ids", "--prompt", LINE, "--log-disable"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


LIBRARIES: dict[str, Callable[[str], list[int]]] = {
    "pairsmith": in_pairsmith,
    "sentencepiece": in_sentencepiece,
    "tokenizers": in_tokenizers,
    "mistral-common": in_mistral_common,
    "llama.cpp": in_llama_cpp,
}


def files() -> Iterator[tuple[str, str, Path, Path]]:
    """Each row's title, the file's own library, the file, and another of its format."""
    for name, other in {"llama2": "mistral-v1", "gemma3": "mistral-v1", "t5": "xlm-r", "xlm-r": "t5"}.items():
        yield f"{name}.model", "sentencepiece", outside.sentencepiece_model(name), outside.sentencepiece_model(other)
    for name in ("bert", "bert-multilingual"):
        paths = (outside.hub_file(each, "vocab.txt") for each in (name, "bert-cased"))
        yield f"{name}, vocab.txt", "tokenizers", *paths
    paths = (outside.makers_file(f"mistral_common/data/tekken_{day}.json") for day in (240911, 240718))
    yield "tekken.json", "mistral-common", *paths
    for name in ("llama-bpe", "llama-spm", "gemma-4", "nomic-bert-moe", "bert-bge"):
        yield f"{name}.gguf", "llama.cpp", outside.gguf(name), outside.gguf("phi-3")


def main() -> int:
    import measure

    def rows(run: Callable[..., measure.Run], mode: str) -> Iterator[measure.Row]:
        def timed(library: str, *paths: Path, packages: Path | None = None) -> measure.Run:
            return run(__file__, mode, library, *paths, packages=packages)

        for title, library, *paths in files():
            packages = outside.mistral_common() if library == "mistral-common" else None
            ours: Any = partial(lambda paths, folder: timed("pairsmith", *paths, packages=folder), paths)
            yield measure.Row(title, ours, {library: partial(timed, library, *paths, packages=packages)})

    tables = {
        "Loading other formats": rows(measure.run_call, TIME_CALL),
        "Starting and loading other formats": rows(measure.run, WHOLE),
    }
    return measure.report(tables, measure.parse_options(__doc__))


def run_once(mode: str, library: str, path: str, other: str) -> None:
    if mode == WHOLE:
        print(LIBRARIES[library](path))
        return
    import measure

    LIBRARIES[library](other)
    measure.time_call(partial(LIBRARIES[library], path), str)


if __name__ == "__main__":
    if sys.argv[1:2] in ([TIME_CALL], [WHOLE]):
        run_once(*sys.argv[1:])
    else:
        sys.exit(main())
