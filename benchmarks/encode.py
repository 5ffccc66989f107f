"""Encoding, decoding and loading, against gigatoken, tokenizers 1.0.1, fastokens and tiktoken."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
import measure
from inputs import Inputs
from measure import Row, Run

WORKER = Path(__file__).with_name("encode_tools.py")
FAST_PEERS = ("gigatoken", "tokenizers", "fastokens")
ALL_PEERS = (*FAST_PEERS, "tiktoken")
"""tiktoken is many times slower on a corpus, so there it has a row of its own, on less text."""
NAMES = {
    "gpt2": "GPT-2",
    "llama3": "Llama 3",
    "mistral": "Mistral",
    "smollm2": "SmolLM2",
    "chain": "a chain of splits",
    "superwords": "superwords",
}
KINDS = {"prose": "prose", "multilingual": "many languages", "code": "code", "mix": "the mix"}


def row(job: str, data: Inputs, call: str, vocabulary: str, text: Callable[[], Path], peers: tuple[str, ...]) -> Row:
    def run(tool: str, packages: Path | None) -> Run:
        return measure.run_call(WORKER, tool, call, data.vocabulary(vocabulary), text(), packages=packages)

    def run_peer(peer: str) -> Run:
        return run(peer, inputs.peers())

    return Row(job, partial(run, "pairsmith"), {inputs.versioned(peer): partial(run_peer, peer) for peer in peers})


def corpora(data: Inputs) -> Iterator[Row]:
    for call, vocabulary, kind, megabytes, peers in (
        ("encode_files", "gpt2", "multilingual", 50, FAST_PEERS),
        ("encode_files", "llama3", "code", 50, FAST_PEERS),
        ("encode_batch", "gpt2", "prose", 50, FAST_PEERS),
        ("encode_batch", "llama3", "mix", 50, FAST_PEERS),
        ("encode_batch", "mistral", "mix", 20, FAST_PEERS),
        ("encode_batch", "smollm2", "mix", 20, FAST_PEERS),
        ("encode_batch", "chain", "mix", 10, FAST_PEERS),
        ("encode_batch", "superwords", "mix", 10, FAST_PEERS),
        ("encode_batch", "gpt2", "mix", 5, ("tiktoken",)),
    ):
        job = f"`{call}`, {NAMES[vocabulary]}, {megabytes} MB of {KINDS[kind]}"
        yield row(job, data, call, vocabulary, partial(data.text, kind, megabytes), peers)
    yield row("`encode_batch`, Llama 3, NTREX", data, "encode_batch", "llama3", partial(data.text, "ntrex"), FAST_PEERS)
    job = "`encode_batch`, Llama 3, 50 MB of the mix as one document"
    yield row(job, data, "encode_batch", "llama3", partial(data.one_document, "mix", 50), ())


def short_lines(data: Inputs) -> Iterator[Row]:
    for vocabulary, kind in (("gpt2", "prose"), ("llama3", "multilingual"), ("gpt2", "code")):
        job = f"`encode`, {NAMES[vocabulary]}, {KINDS[kind]}"
        yield row(job, data, "encode_each", vocabulary, partial(data.short_lines, kind), ALL_PEERS)


def decoding(data: Inputs) -> Iterator[Row]:
    text = partial(data.text, "mix", 10)
    yield row("`decode`, GPT-2, 10 MB of the mix", data, "decode_each", "gpt2", text, ALL_PEERS)
    yield row("`decode_batch`, Llama 3, 10 MB of the mix", data, "decode_batch", "llama3", text, ALL_PEERS)
    lines = partial(data.short_lines, "multilingual")
    yield row("`decode`, GPT-2, short lines of many languages", data, "decode_each", "gpt2", lines, ALL_PEERS)


def loading(data: Inputs) -> Iterator[Row]:
    for vocabulary in ("gpt2", "llama3"):
        yield row(NAMES[vocabulary], data, "load", vocabulary, Path, ALL_PEERS)


def commands(data: Inputs) -> Iterator[Row]:
    def run(command: str, argument: object, package: Path | None) -> Run:
        return measure.run("-m", "pairsmith", command, data.vocabulary("gpt2"), argument, packages=package)

    yield Row("`encode`, GPT-2, a short text", partial(run, "encode", "Hello, world!"))
    yield Row("`count`, GPT-2, the mix as JSONL", partial(run, "count", data.jsonl("mix")))


def main() -> int:
    options = measure.parse_options(__doc__)
    data = Inputs(options.corpus, options.ntrex)
    tables = {
        "Files and batches": corpora(data),
        "Short lines": short_lines(data),
        "Decoding": decoding(data),
        "Loading": loading(data),
        "Commands": commands(data),
    }
    return measure.report(tables, options)


if __name__ == "__main__":
    sys.exit(main())
