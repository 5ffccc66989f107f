"""`pack` against the usual scripts around gigatoken and `tokenizers`.

Times are of whole processes. The file of ids that each timed run writes is compared.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import inputs
import measure
import outside
from inputs import Inputs
from measure import Row, Run

USUAL_SCRIPT = Path(__file__).with_name("pack_usual.py")


class Target(NamedTuple):
    vocabulary: str
    format: str
    dtype: str
    end_id: int


LLAMA3 = Target("llama3", "megatron", "int32", 128_001)
GPT2 = Target("gpt2", "nanogpt", "uint16", 50_256)


def rows(data: Inputs) -> list[Row]:
    def pack(target: Target, megabytes: int | None, package: Path | None) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "shards")
            arguments = (outside.vocabulary(target.vocabulary), data.jsonl("mix", megabytes), "-o", out)
            timed = measure.run("-m", "pairsmith", "pack", *arguments, "--format", target.format, packages=package)
            return timed._replace(result=measure.digest_of_file(out / "train.bin"))

    def script(target: Target, megabytes: int | None, library: str, newest: bool = True) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "train.bin")
            files = (outside.vocabulary(target.vocabulary), data.jsonl("mix", megabytes), out)
            packages = inputs.peers() if newest else None
            timed = measure.run(USUAL_SCRIPT, library, *files, target.end_id, target.dtype, packages=packages)
            return timed._replace(result=measure.digest_of_file(out))

    def against_the_newest(job: str, target: Target, megabytes: int | None) -> Row:
        libraries = ("gigatoken", "tokenizers")
        peers = {inputs.versioned(library): partial(script, target, megabytes, library) for library in libraries}
        return Row(job, partial(pack, target, megabytes), peers)

    return [
        against_the_newest("Llama 3, megatron, the mix", LLAMA3, None),
        against_the_newest("GPT-2, nanogpt, 100 MB of the mix", GPT2, 100),
        Row(
            "GPT-2, nanogpt, 20 MB of the mix",
            partial(pack, GPT2, 20),
            {inputs.OLDER_TOKENIZERS: partial(script, GPT2, 20, "tokenizers", newest=False)},
        ),
    ]


def main() -> int:
    options = measure.parse_options(__doc__)
    return measure.report({"Packing": rows(Inputs(options.corpus, options.ntrex))}, options)


if __name__ == "__main__":
    sys.exit(main())
