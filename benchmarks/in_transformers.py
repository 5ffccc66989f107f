"""Calls through transformers' own interface: on pairsmith, on the stock backend, and on fastokens' patch.

Each run loads the folder with AutoTokenizer in a fresh process, makes one short call, and then times one job. So all
caches start empty, and no text is seen twice. The results are compared.
"""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import measure
import outside
from inputs import Inputs
from measure import Row, Run

PROMPT_LENGTH = 120_000
"""In characters, which are about 28,000 tokens."""
PROMPTS = 10
DOCUMENT_MEGABYTES = 4
LINES = 5_000
STOCK = "transformers on tokenizers 0.23.3"
TIME_JOB = "--time-job"
"""The first argument with which this script runs itself, for one timed run."""

Job = Callable[[], Any]


def prompts(tok: Any, texts: list[str]) -> Job:
    whole = "\n".join(texts)
    cut = [whole[at * PROMPT_LENGTH : (at + 1) * PROMPT_LENGTH] for at in range(PROMPTS)]
    return lambda: [tok(prompt)["input_ids"] for prompt in cut]


def first_prompt(tok: Any, texts: list[str]) -> Job:
    prompt = "\n".join(texts)[:PROMPT_LENGTH]
    return lambda: tok(prompt)["input_ids"]


def documents(tok: Any, texts: list[str], **options: Any) -> Job:
    return lambda: tok(texts, **options).data


def each_line(tok: Any, texts: list[str], **options: Any) -> Job:
    return lambda: [tok(line, **options).data for line in texts]


def word_lists(tok: Any, texts: list[str]) -> Job:
    words = [line.split() or ["empty"] for line in texts]

    def job() -> Any:
        batch = tok(words, is_split_into_words=True)
        return batch.data, [batch.word_ids(row) for row in range(len(words))]

    return job


def lookups(tok: Any, texts: list[str]) -> Job:
    return lambda: [tok(line).char_to_token(10) for line in texts]


def chats(tok: Any, texts: list[str]) -> Job:
    return lambda: [tok.apply_chat_template([{"role": "user", "content": line}], return_dict=False) for line in texts]


def on_ids(call: Callable[[Any, list[int]], Any]) -> Callable[[Any, list[str]], Job]:
    def prepare(tok: Any, texts: list[str]) -> Job:
        rows = tok(texts)["input_ids"]
        return lambda: [call(tok, row) for row in rows]

    return prepare


def stream(tok: Any, ids: list[int]) -> list[str | None]:
    import tokenizers.decoders

    steps = tokenizers.decoders.DecodeStream(ids=ids[:2], skip_special_tokens=True)
    return [steps.step(tok._tokenizer, id_) for id_ in ids[2:]]


JOBS: dict[str, tuple[str, Callable[[Any, list[str]], Job]]] = {
    "the first long prompt": ("documents", first_prompt),
    f"{PROMPTS} long prompts": ("documents", prompts),
    "a batch of documents": ("documents", documents),
    "a batch of documents, with offsets": ("documents", partial(documents, return_offsets_mapping=True)),
    "a padded batch of lines": ("lines", partial(documents, padding=True, truncation=True, max_length=64)),
    "a batch of word lists, with word ids": ("lines", word_lists),
    "each line": ("lines", each_line),
    "each line, with offsets": ("lines", partial(each_line, return_offsets_mapping=True)),
    "each line, with char_to_token": ("lines", lookups),
    "apply_chat_template": ("lines", chats),
    "decode of each line": ("lines", on_ids(lambda tok, ids: tok.decode(ids))),
    "decode of each id": ("lines", on_ids(lambda tok, ids: [tok.decode(id_) for id_ in ids])),
    "DecodeStream": ("lines", on_ids(stream)),
    "convert_ids_to_tokens": ("lines", on_ids(lambda tok, ids: tok.convert_ids_to_tokens(ids))),
    "len": ("lines", lambda tok, texts: lambda: [len(tok) for _ in texts]),
    "get_vocab": ("lines", lambda tok, _: tok.get_vocab),
}
LOADING = "loading, with the first call"
ROWS = {
    "Qwen3": (*JOBS, LOADING),
    "BERT": (f"{PROMPTS} long prompts", "a batch of documents", "each line", "decode of each line"),
    "T5": (f"{PROMPTS} long prompts", "a batch of documents", "each line", "decode of each line"),
}


def folder_of(name: str) -> Path:
    if name == "Qwen3":
        return outside.qwen3_folder()

    def write(folder: Path) -> None:
        folder.mkdir()
        shutil.copy(outside.vocabulary(name.lower()), folder / "tokenizer.json")
        (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": f"{name.title()}Tokenizer"}))

    return outside.made_once(outside.CACHE / "transformers-folders" / name, write)


def time_job(library: str, folder: str, job: str, path: str) -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    from_pretrained = transformers.AutoTokenizer.from_pretrained
    if library != "stock":
        __import__(library).patch_transformers()

    def load() -> Any:
        tok = from_pretrained(folder)
        tok.decode(tok("warm up")["input_ids"])
        return tok

    if job == LOADING:
        measure.time_call(load, lambda tok: type(tok).__name__)
    kind, prepare = JOBS[job]
    texts = Path(path).read_bytes().decode().split(inputs.SEPARATOR)
    call = prepare(load(), texts[:LINES] if kind == "lines" else texts)
    measure.time_call(call, lambda got: measure.digest_of(sorted(got.items()) if isinstance(got, dict) else got))


def rows(data: Inputs) -> Iterator[Row]:
    def run(name: str, job: str, library: str, packages: Path | None = None) -> Run:
        is_documents = job in JOBS and JOBS[job][0] == "documents"
        text = data.text("mix", DOCUMENT_MEGABYTES) if is_documents else data.short_lines("mix")
        if library == "fastokens":  # the folder of all peers has a `tokenizers` that transformers does not take
            packages = outside.packages(library, "--no-deps", f"{library}=={inputs.VERSIONS[library]}")
        return measure.run_call(__file__, TIME_JOB, library, folder_of(name), job, text, packages=packages)

    for name, jobs in ROWS.items():
        for job in jobs:
            tool = partial(run, name, job)
            peers = {STOCK: partial(tool, "stock"), inputs.versioned("fastokens"): partial(tool, "fastokens")}
            yield Row(f"{name}, {job}", partial(tool, "pairsmith"), peers)


def main() -> int:
    options = measure.parse_options(__doc__)
    return measure.report({"Inside transformers": rows(Inputs(options.corpus, options.ntrex))}, options)


if __name__ == "__main__":
    if sys.argv[1:2] == [TIME_JOB]:
        time_job(*sys.argv[2:])
    else:
        sys.exit(main())
