"""Cutting documents into chunks, against semchunk with tiktoken and with tokenizers 0.23.3.

Both run on one thread, with one call for each document. The two choose different boundaries, so what is compared is
that the chunks hold all of the text in order, spaces aside, and that none is over the budget.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
import measure
import outside
from inputs import Inputs
from measure import Row, Run

SEMCHUNK = "semchunk==4.1.1"
MEGABYTES = 3
TIME = "--time"
"""The first argument with which this script runs itself, for one timed run."""


def chunker(tool: str, vocabulary: Path, budget: int) -> Callable[[str], list[str]]:
    if tool == "pairsmith":
        import pairsmith

        return partial(pairsmith.load(vocabulary).chunks, max_tokens=budget)
    import semchunk

    if tool == "tokenizers":
        import tokenizers

        return semchunk.chunkerify(tokenizers.Tokenizer.from_file(str(vocabulary)), budget)
    import encode_tools
    import tiktoken

    return semchunk.chunkerify(encode_tools.Tiktoken(tiktoken, encode_tools.Tiktoken.use(vocabulary)).tok, budget)


def time_chunks(tool: str, name: str, budget: str, jsonl: str) -> None:
    texts, vocabulary = list(inputs.texts_in(Path(jsonl))), outside.vocabulary(name)
    cut = chunker(tool, vocabulary, int(budget))
    cut("warm up " * int(budget))

    def digest(documents: list[list[str]]) -> str:
        import pairsmith

        chunks = [chunk for document in documents for chunk in document]
        longest = pairsmith.load(vocabulary).encode_batch(chunks).lengths.max()
        return measure.digest_of(["".join("".join(chunks).split()), bool(longest <= int(budget))])

    measure.time_call(lambda: [cut(text) for text in texts], digest)


def row(data: Inputs, name: str, kind: str, budget: int) -> Row:
    def run(tool: str, packages: Path | None = None) -> Run:
        return measure.run_call(__file__, TIME, tool, name, budget, data.jsonl(kind, MEGABYTES), packages=packages)

    def run_peer(counter: str) -> Run:
        return run(counter, outside.packages("semchunk", SEMCHUNK))

    peers = {f"{SEMCHUNK.replace('==', ' ')}, {each}": partial(run_peer, each) for each in ("tiktoken", "tokenizers")}
    return Row(f"{name}, {kind}, {budget} tokens", partial(run, "pairsmith"), peers)


def rows(data: Inputs) -> Iterator[Row]:
    yield row(data, "gpt2", "prose", 512)
    yield row(data, "llama3", "multilingual", 128)
    yield row(data, "llama3", "code", 512)


def main() -> int:
    options = measure.parse_options(__doc__)
    return measure.report({"Chunks": rows(Inputs(options.corpus, options.ntrex))}, options)


if __name__ == "__main__":
    if sys.argv[1:2] == [TIME]:
        time_chunks(*sys.argv[2:])
    else:
        sys.exit(main())
