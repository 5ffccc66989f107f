"""What mypy says about a user's script."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import pairsmith

ROOT = Path(__file__).parents[2]

REJECTED = {
    'pairsmith.train("corpus", vocab_sise=9)': "call-arg",
    'pairsmith.train("corpus", vocab_size="big")': "arg-type",
    'pairsmith.train("corpus", 32_000)': "call-arg",
    'pairsmith.train("corpus", preset="llama")': "arg-type",
    'pairsmith.train("corpus", normalize=["nfc", "upper"])': "list-item",
    'pairsmith.pack(tok, "corpus", "shards", format="megatorn")': "arg-type",
    'pairsmith.pack(tok, "corpus", "shards")': "call-arg",
    'pairsmith.pack(tok, "corpus", "shards", format="raw", max_memory="8GB")': "call-arg",
    'pairsmith.pack(tok, "corpus", "shards", format="raw")["token"]': "typeddict-item",
    'pairsmith.tally("corpus", "a.tally", superwords=True)': "call-arg",
    'pairsmith.extend(tok, "corpus", add=5, preset="gpt2")': "call-arg",
    "pairsmith.prune(tok, vocab_size=300, min_frequency=2)": "call-arg",
    'pairsmith.evaluate(tok, errors="ignore")': "arg-type",
    'pairsmith.check(tok, fix=True, names={"1": "<s>"})': "dict-item",
    'pairsmith.export(tok, "ggml", "out")': "arg-type",
    'pairsmith.load("gpt2", "main")': "call-arg",
    "pairsmith.trian": "attr-defined",
    'tok.encode("a", special="yes")': "arg-type",
    'tok.encode_files("corpus", scheduler="tcp://host:8786")': "call-arg",
    'tok.count_files("corpus", seperator="@")': "call-arg",
    'tok.model_inputs("a", padding="shortest")': "arg-type",
    'tok.model_inputs_batch(["a"], max_len=4)': "call-arg",
}

ACCEPTED = """
assert_type(pairsmith.load(Path("gpt2"), revision="main"), pairsmith.Tokenizer)
assert_type(pairsmith.train(["a", Path("b")], special_tokens=["<s>"], sweep=range(9), lines=True), pairsmith.Tokenizer)
assert_type(pairsmith.train(texts=iter(["a"]), group_weights={"hi": 3}, max_memory="8GB"), pairsmith.Tokenizer)
assert_type(pairsmith.tally("corpus", "a.tally", preset="gpt2")["groups"], dict[str, int])
assert_type(pairsmith.extend(tok, "corpus", add=5, min_frequency=3), pairsmith.Extended)
assert_type(pairsmith.prune("gpt2", vocab_size=300), pairsmith.Pruned)
assert_type(pairsmith.evaluate([tok, "gpt2"], {"en": ["a"]}, baseline=tok), pairsmith.Report)
assert_type(pairsmith.check(tok).findings, list[pairsmith.Finding])
assert_type(pairsmith.export(tok, "gguf", "out", verify=True), pairsmith.Export)
assert_type(pairsmith.pack(tok, "corpus", "shards", format="raw")["splits"]["train"]["tokens"], int)
assert_type(tok.encode("a", False, "text", "drop"), list[int])
assert_type(tok.encode_files(["corpus"], "@@@", threads=2), pairsmith.Batch)
assert_type(tok.count_files("corpus", special="match"), pairsmith.CorpusCounts)
assert_type(tok.model_inputs("a", "b", padding=8), pairsmith.ModelInputs)
assert_type(tok.model_inputs_batch(["a"], ["b"], threads=1), pairsmith.ModelInputsBatch)
error: pairsmith.PairsmithError = pairsmith.FormattedCorpus()
"""

START = "from pathlib import Path\nfrom typing import assert_type\nimport pairsmith\ntok: pairsmith.Tokenizer\n"


def examples_of_the_docs():
    """Each is the body of a function. Other libraries' names are left undefined, which makes them Any."""
    functions = []
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            if re.search(r"\b(pairsmith|tok)\.", code):
                body = textwrap.indent(re.sub(r"(?m)^(import|from) .*", "", code), "    ")
                functions.append(f"def example_{len(functions)}() -> None:\n{body}")
    assert len(functions) >= 15
    # The examples leave out the `if report.repair` that a checker wants, since they ask for the repair.
    return '# mypy: disable-error-code="name-defined, union-attr"\n' + START + "\n".join(functions)


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    """For each script, the line and the code of each error."""
    folder = tmp_path_factory.mktemp("typing")
    (folder / "pairsmith").symlink_to(Path(pairsmith.__file__).parent)
    scripts = {"rejected": START + "\n".join(REJECTED), "accepted": START + ACCEPTED, "docs": examples_of_the_docs()}
    for name, script in scripts.items():
        (folder / f"{name}.py").write_text(script, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", *(f"{name}.py" for name in scripts)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1 and not done.stderr, done.stdout + done.stderr
    found = {name: [] for name in scripts}
    for name, number, code in re.findall(r"(?m)^(\w+)\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout):
        found[name].append((scripts[name].splitlines()[int(number) - 1], code))
    return found


@pytest.mark.parametrize("call", REJECTED)
def test_a_wrong_call_is_rejected(complaints, call):
    assert (call, REJECTED[call]) in complaints["rejected"]


def test_right_calls_pass_and_have_their_types(complaints):
    assert complaints["accepted"] == []


def test_the_examples_of_the_docs_pass(complaints):
    assert complaints["docs"] == []
