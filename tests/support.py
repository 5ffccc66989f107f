"""Texts and outside readers that many tests use."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pairsmith
from pairsmith.options.recipe import RecipeOptions

PRESETS = RecipeOptions.declarations["preset"].type.choices

SUITE = {
    path.stem: path.read_text(encoding="utf-8")
    for path in sorted(Path(pairsmith.__file__).parent.glob("evaluation/suite/*/*.txt"))
}
"""The built-in passages: 19 languages, code and numbers."""

_BITS = [
    *"aaabbcdestlmrvABSTZ   \n\n\r\t0123456789'.,!-_/<>|",
    *("'s", "'LL", "'ſ", "  ", "\r\n", "the", " the", "ing", "2024", "<|endoftext|>", "<s>", "▁"),
    *"éßİıǅΣжЖאعकािि्中文あ한ก้²½Ⅷ٣’—，。\u0301\u0323\u00a0\u0085\u2003\u3000\u200d\x1c\x00🙂𝒜",
]


def seeds(count):
    """The first `count` seeds. For a longer search, PAIRSMITH_SEEDS=1000:5000 names others."""
    return range(*map(int, os.environ.get("PAIRSMITH_SEEDS", f"0:{count}").split(":")))


def random_text(rng, longest=30):
    """Short, and dense in the characters that patterns and normalizers treat specially."""
    return "".join(rng.choices(_BITS, k=rng.randint(0, longest)))


def run_with(packages, script, data):
    """Run a script that has `data`, and prints JSON, with other packages first on the path."""
    code = f"import json, sys\ndata = json.load(sys.stdin)\n{script}"
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(packages), *filter(None, [os.getenv("PYTHONPATH")])])}
    done = subprocess.run([sys.executable, "-c", code], input=json.dumps(data), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ids_in_tokenizers_1(packages, path, texts):
    """The ids that `tokenizers` 1.0.1 gives; `packages` is `fetch(outside.tokenizers_1)`."""
    script = (
        "import tokenizers; assert tokenizers.__version__.startswith('1.')\n"
        "compiled = tokenizers.Tokenizer.from_file(data[0]).compile()\n"
        "print(json.dumps([list(row.ids) for row in compiled.encode_batch(data[1], truncation=None)]))"
    )
    return run_with(packages, script, [str(path), texts])


class Floor:
    """Fails a generated test if too few of its cases really tested something.

    A case is dropped when the peer refuses it, or when it happens to hold nothing of interest. Without a floor, a
    change to the generator could drop them all, and the test would still pass.

        with Floor(0.8) as floor:
            for text in floor.count(texts):
                if peer_refuses(text):
                    continue
                assert ours(text) == theirs(text)
                floor.tested += 1
    """

    def __init__(self, share):
        self.share = share
        self.generated = 0
        self.tested = 0

    def count(self, cases):
        """The cases, counted as they are taken. One floor may count several loops."""
        for case in cases:
            self.generated += 1
            yield case

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, traceback):
        if error is None:
            is_enough = self.tested > 0 and self.tested >= self.share * self.generated
            assert is_enough, f"{self.tested} of {self.generated} cases tested something; {self.share:.0%} must"
