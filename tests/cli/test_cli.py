import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from support import SUITE

import pairsmith
from pairsmith import output

COMMAND = [sys.executable, "-m", "pairsmith"]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    for name, text in SUITE.items():
        (tmp_path / "corpus" / f"{name}.txt").write_bytes(text.encode())
    return tmp_path / "corpus"


@pytest.fixture
def saved(small, tmp_path):
    small.save(tmp_path / "small")
    return tmp_path / "small"


def test_the_main_job(cli, corpus, tmp_path):
    out = tmp_path / "out"
    recipe = (
        "--preset llama3 --vocab-size 900 --min-frequency 2 --single-digit --max-token-length 16 --sample-ratio 0.6"
    )
    special = ["--special-token", "<pad>", "--special-token", "<|bos|>", "--special-token", "<|endoftext|>"]
    result = cli("train", corpus, "-o", out, *recipe.split(), *special)
    assert result.status == 0 and "Thai" in result.out
    assert sorted(os.listdir(out)) == ["report.html", "report.json", "tokenizer.json", "tokenizer_config.json"]
    assert pairsmith.load(out).special_tokens == {"<pad>": 0, "<|bos|>": 1, "<|endoftext|>": 2}
    assert cli("train", corpus, "-o", tmp_path / "again", "--config", out / "report.json", "--no-report").status == 0
    assert (tmp_path / "again/tokenizer.json").read_bytes() == (out / "tokenizer.json").read_bytes()


def test_output_is_refused_before_the_work_and_force_keeps_other_files(cli, corpus, saved):
    (saved / "model.safetensors").write_text("weights")
    refused = cli("train", "no-such-corpus", "-o", saved)
    assert refused.status == 1 and "exists" in refused.err and "--force" in refused.err
    assert cli("train", corpus, "-o", saved, "--force", "--vocab-size", 300, "--no-report").status == 0
    assert pairsmith.load(saved).vocab_size == 300 and (saved / "model.safetensors").read_text() == "weights"


def test_standard_input_as_a_corpus(cli, saved, tmp_path):
    records = b'{"text": "one one"}\n{"text": "two"}\n'
    counted = json.loads(cli("count", saved, "-", "--json", stdin=records).out)
    assert (counted["documents"], counted["bytes"]) == (2, 10)
    assert "standard input, line 3: not valid JSON" in cli("count", saved, "-", stdin=records + b"{oops\n").err
    assert cli("train", "-", "-o", tmp_path / "out", "--separator", r"\n", "--no-report", stdin=b"ab\n\nab").status == 0
    assert pairsmith.load(tmp_path / "out").spec.model.merges == [("a", "b")]


def test_encode_decode_and_count(cli, saved, small, corpus):
    ids = small.encode("Hi 中\n")
    assert json.loads(cli("encode", saved, "Hi 中\n").out) == ids
    assert json.loads(cli("encode", saved, stdin="Hi 中\n\r\n".encode()).out) == ids
    assert cli("decode", saved, *ids).out == cli("decode", saved, stdin=json.dumps(ids).encode()).out == "Hi 中\n\n"
    assert int(cli("count", saved, corpus).out) == sum(map(small.count, SUITE.values()))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "missing", "-o", "out"], 1, "missing: No such file"),
        (["train", "corpus", "-o", "out", "--vocab-size", "100"], 1, "below the alphabet"),
        (["train", "corpus", "-o", "out", "--preset", "bart"], 2, "preset must be one of"),
        (["train", "corpus", "-o", "out", "--lines", "--separator", "x"], 2, "not both"),
        (["train", "corpus", "-o", "out", "--encoding", "klingon"], 2, "not a text encoding"),
        (["train", "corpus", "-o", "corpus/en.txt"], 1, "is not a folder"),
        (["train", "corpus"], 2, "--output"),
        (["decode", "small", "5", "99999"], 1, "id 99999 at position 1"),
        (["decode", "small", "5", "x"], 1, "'x' at position 1 is not an id"),
        (["encode", "smal", "text"], 1, "no such file or folder"),
        (["encode", "\x1b[2J", "text"], 1, r"\x1b[2J"),
        (["frobnicate"], 2, "No such command"),
    ],
)
def test_errors_have_a_status_and_no_traceback(arguments, status, message, cli, corpus, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments)
    assert (result.status, result.out) == (status, "")
    assert message in result.err and "Traceback" not in result.err
    assert not (tmp_path / "out").exists()


def test_ctrl_c_leaves_nothing(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it ignores Ctrl-C
    with subprocess.Popen(
        [*COMMAND, "train", "-", "-o", tmp_path / "out"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdin.write(SUITE["en"].encode() * 2000)  # returns once the command is reading
        run.send_signal(signal.SIGINT)
        errors = run.communicate()[1]
    assert run.returncode == 130 and b"Traceback" not in errors
    assert os.listdir(tmp_path) == []


def test_a_failed_write_replaces_nothing(tmp_path):
    (tmp_path / "first").write_text("old")
    with pytest.raises(TypeError):
        output.write_files(tmp_path, {"first": b"new", "second": None}, force=True)
    assert os.listdir(tmp_path) == ["first"] and (tmp_path / "first").read_text() == "old"


def test_a_terminal_gets_a_progress_bar(saved, corpus):
    terminal, end = pty.openpty()
    done = subprocess.run(
        [*COMMAND, "count", saved, corpus], stderr=end, stdout=subprocess.PIPE, env=os.environ | {"TERM": "xterm"}
    )
    assert done.stdout.strip().isdigit()
    assert b"MB/s" in os.read(terminal, 1 << 16)


@pytest.mark.parametrize("code", ["import pairsmith", "from pairsmith import cli; cli.run(['--help'])"])
def test_starting_imports_nothing_heavy(code):
    script = f"{code}; import sys; print({{'numpy', 'rich', 'jinja2', 'regex', 'huggingface_hub'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_a_repeated_option_does_not_lose_a_value(cli):
    status, _, err = cli("train", "corpus", "-o", "out", "--text-field", "title", "--text-field", "body")
    assert status == 2 and "--text-field" in err and "takes one value" in err


def test_labels_decode_and_offsets_can_count_bytes(cli, real):
    assert cli("decode", real("gpt2"), "--skip-invalid", stdin=b"[-100, 15496, 60000]").out == "Hello\n"
    inputs = json.loads(cli("encode", real("gpt2"), "é a", "--model-inputs", "--byte-offsets").out)
    assert inputs["offsets"] == [[0, 2], [2, 4]]
