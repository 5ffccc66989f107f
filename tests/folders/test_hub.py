"""A hub name gives the whole tokenizer or an error, with the newest hub client and with the one for transformers 4."""

import json

import outside
import pytest
from documents import document, write
from mock_hub import MockHub
from support import run_with

import pairsmith

TEMPLATES = [{"name": "default", "template": "{{ 1 }}"}, {"name": "tools", "template": "{{ 2 }}"}]
WHOLE = {"roles": {"eos_token": "<|end|>"}, "chat_template": TEMPLATES, "size": 264}
FILES = {
    "tokenizer.json": json.dumps(document()).encode(),
    "tokenizer_config.json": b'{"eos_token": "<|end|>"}',
    "added_tokens.json": b'{"<tool>": 263}',
    "chat_template.jinja": b"{{ 1 }}",
    "additional_chat_templates/tools.jinja": b"{{ 2 }}",
    "model.safetensors": b"weights",
}
BARE = {
    "vocab.json": json.dumps(document()["model"]["vocab"]).encode(),
    "merges.txt": "\n".join(document()["model"]["merges"]).encode(),
}
SCRIPT = """
import contextlib, os, time
os.environ |= data["environment"]
time.sleep = lambda seconds: None  # the client waits between its attempts
import huggingface_hub.constants, huggingface_hub.errors, pairsmith
huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT = data["timeout"]

def outcome(source, only=None, **options):
    if only:  # what another program leaves in the cache
        with contextlib.suppress(huggingface_hub.errors.EntryNotFoundError):
            huggingface_hub.hf_hub_download(source, only)
        return None
    try:
        tok = pairsmith.load(source, **options)
    except pairsmith.PairsmithError as error:
        return str(error)
    return {"roles": tok.roles, "chat_template": tok.spec.config.get("chat_template"), "size": tok.vocab_size}

print(json.dumps([outcome(**call) for call in data["calls"]]))
"""


@pytest.fixture
def hub():
    server = MockHub()
    yield server
    server.close()


@pytest.fixture(params=["newest", "older"])
def load(request, fetch, hub, tmp_path):
    """Load in a process of its own, since the client reads its settings once. Gives a result or a message for each."""
    packages = fetch(outside.transformers_4) if request.param == "older" else ""
    source = pairsmith.__path__[0].removesuffix("pairsmith")

    def run(*calls, offline=False, timeout=30):
        environment = {
            "HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_TOKEN": "",
            "HF_HUB_OFFLINE": str(int(offline)), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1",
        }  # fmt: skip
        calls = [call if isinstance(call, dict) else {"source": call} for call in calls]
        return run_with(
            f"{source}:{packages}", SCRIPT, {"environment": environment, "calls": calls, "timeout": timeout}
        )

    return run


def test_revisions_subfolders_and_forced_names(hub, load, tmp_path):
    inner = {f"text [1]/{name}": data for name, data in FILES.items()}
    hub.models = {"me/model": {"main": BARE, "refs/pr/1": FILES, "v2": inner}, "data/model": {"main": FILES}}
    bare, *whole = load(
        "me/model",
        {"source": "me/model", "revision": "refs/pr/1"},
        {"source": "me/model", "revision": "v2", "subfolder": "text [1]/"},
        "hf://data/model",
    )
    assert bare["size"] == 262 and whole == [WHOLE] * 3
    assert list(tmp_path.rglob("*.safetensors")) == []


def test_what_cannot_be_had_says_what_to_do(hub, load):
    hub.models = {"me/model": {"main": FILES}, "me/gated": {"main": FILES}, "me/empty": {"main": {"a.txt": b"a"}}}
    hub.faults = {"me/gated": dict.fromkeys(FILES, "gated")}
    advice = [
        ("me/gated", "gated repository. Ask for access"),
        ("me/absent", "Check the spelling; if it is private, log in"),
        ("me/empty", "has no tokenizer.json"),
        ({"source": "me/model", "revision": "v9"}, "no revision 'v9'"),
        ({"source": "me/model", "subfolder": "x"}, "The folder 'x' of me/model"),
    ]
    for (_, words), message in zip(advice, load(*(call for call, _ in advice)), strict=True):
        assert words in message


def test_a_failed_download_is_never_a_smaller_tokenizer(hub, load):
    """Neither at once, nor from what it left in the cache. When the hub is well again, so is the tokenizer."""
    faults = [(file, fault) for file in [*FILES][:-1] for fault in (429, 503, "drop", "cut")]
    faults += [("api", 503), ("api", "drop")]
    hub.faults = {f"me/case{at}": {file: fault} for at, (file, fault) in enumerate(faults)}
    hub.models = {name: {"main": FILES} for name in hub.faults}
    for case, message in zip(faults, load(*hub.models), strict=True):
        assert "Check the connection and try again" in message, case
    for case, message in zip(faults, load(*hub.models, offline=True), strict=True):
        assert "HF_HUB_OFFLINE" in message, case
    hub.faults = {}
    assert load(*hub.models) == [WHOLE] * len(faults)


def test_a_side_file_that_never_comes_is_an_error(hub, load):
    hub.models, hub.faults = {"me/model": {"main": FILES}}, {"me/model": {"tokenizer_config.json": "stall"}}
    assert "timed out" in load("me/model", timeout=0.05)[0]


def test_a_whole_cache_serves_without_the_hub_and_a_half_filled_one_does_not(hub, load):
    hub.models = {"me/whole": {"main": FILES}, "me/bare": {"main": BARE}, "me/half": {"main": FILES}}
    *online, _ = load("me/whole", "me/bare", {"source": "me/half", "only": "tokenizer.json"})
    *offline, half = load(*hub.models, offline=True)
    assert offline == online and online[0] == WHOLE and "not known to hold all" in half
    hub.faults = {name: {"api": 503} for name in hub.models}
    *unreachable, half = load(*hub.models)
    assert unreachable == online and "status 503" in half


def test_a_subfolder_of_a_local_folder(cli, tmp_path):
    write(tmp_path / "text/tokenizer.json", document())
    assert pairsmith.load(tmp_path, subfolder="text").name == str(tmp_path / "text")
    assert cli("encode", tmp_path, "hello", "--subfolder", "text").out == "[259]\n"
    assert cli("check", tmp_path, "--subfolder", "text").status == 0
    assert "--revision is for hub names" in cli("encode", tmp_path / "text", "a", "--revision", "main").err


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (".", {"subfolder": "absent"}, "no subfolder 'absent'"),
        (".", {"subfolder": "../x"}, "inside"),
        (".", {"subfolder": "/x"}, "inside"),
        (".", {"revision": ""}, "branch, tag or commit"),
        (".", {"revision": 3}, "revision must be a text"),
        ("hf://me/model/tokenizer.json", {}, "revision= and subfolder="),
        ("data/model", {}, "hf://owner/model"),
        (None, {}, "expected a path, or a tokenizer of .* not NoneType"),
    ],
)
def test_places_that_cannot_be(source, options, words):
    with pytest.raises(pairsmith.PairsmithError, match=words):
        pairsmith.load(source, **options)


def test_a_cache_that_the_first_release_filled_serves_without_the_hub(hub, load):
    """That release asked for these files one by one."""
    asked = ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "config.json"]
    plain = {name: FILES[name] for name in asked[:2]}
    listing = plain | {"tokenizer_config.json": b'{"added_tokens_decoder": {}}'}
    hub.models = {"me/plain": {"main": plain}, "me/listing": {"main": listing}, "me/bare": {"main": BARE}}
    calls = [{"source": name, "only": file} for name in hub.models for file in asked]
    load(*calls, *({"source": "me/bare", "only": file} for file in (*BARE, "added_tokens.json")))
    offline = load(*hub.models, offline=True)
    assert offline == load(*hub.models) and [outcome["size"] for outcome in offline] == [263, 263, 262]
