"""What works in a model's folder under transformers 4.57 and 5 works in a copy, and after saving in place."""

import itertools
import json
import shutil

import outside
import pytest
from documents import added, document, write
from generated_folders import LLAMA_2, SHAPES
from support import SUITE, run_with

import pairsmith

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
TEXTS = ["hello world", "The ferry's wordwise, 2024.", SUITE["de"][:100].strip()]
OBSERVER = """
import transformers
transformers.logging.set_verbosity_error()

def observe(folder):
    fast = transformers.AutoTokenizer.from_pretrained(folder)
    slow = transformers.AutoTokenizer.from_pretrained(folder, use_fast=False)
    seen = {
        "ids": fast(data["texts"])["input_ids"], "slow_ids": slow(data["texts"])["input_ids"],
        "is_slow": not slow.is_fast,
        "keys": sorted(fast("a")), "eos": fast.eos_token, "side": fast.padding_side, "size": len(slow),
    }
    if os.path.exists(f"{folder}/processor_config.json"):
        settings, more = transformers.LlavaProcessor.get_processor_dict(folder)
        seen["template"] = (more | settings).get("chat_template")
    return seen

print(json.dumps({folder: observe(folder) for folder in data["folders"]}))
"""
SAVE_LLAMA = """
import sentencepiece, transformers
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(data["lines"]), model_prefix=data["prefix"], vocab_size=400, model_type="bpe",
    byte_fallback=True, normalization_rule_name="identity", minloglevel=2,
)
transformers.LlamaTokenizer(data["prefix"] + ".model", legacy=False).save_pretrained(data["folder"])
transformers.AutoTokenizer.from_pretrained(data["folder"]).save_pretrained(data["folder"])
print("null")
"""
TEMPLATES = {
    "json": {"chat_template.json": {"chat_template": "{{ 1 }}"}},
    "jinja": {"chat_template.jinja": "{{ 1 }}"},
    "named": {"chat_template.jinja": "{{ 1 }}", "additional_chat_templates/tools.jinja": "{{ 2 }}"},
}
IMPLIED = {"gpt_bigcode": "GPT2Tokenizer", "olmo2": "GPTNeoXTokenizer"}
SLOW = ("roberta", "whisper", "bert", "llama")


@pytest.fixture(scope="module")
def place(fetch, tmp_path_factory):
    """For each model: the original, a copy, an extended copy, and a copy that was saved in place twice."""
    from huggingface_hub import snapshot_download

    place = tmp_path_factory.mktemp("models")
    published = {name: outside.HUB[name] for name in ("roberta", "whisper")} | {"bert": "google-bert/bert-base-cased"}
    for name, repository in published.items():
        patterns = ["token*.json", "vocab.*", "merges.txt", "config.json", "*_tokens*.json", "normalizer.json"]
        found = fetch(lambda: snapshot_download(repository, allow_patterns=patterns))  # noqa: B023
        shutil.copytree(found, place / name / "original", ignore=shutil.ignore_patterns("*.safetensors"))
    llama = place / "llama/original"
    data = {"lines": SUITE["en"].splitlines(), "prefix": str(place / "sentencepiece"), "folder": str(llama)}
    run_with(fetch(outside.transformers_4), SAVE_LLAMA, data)

    for model_type, steps in (("mistral", {}), ("phi3", LLAMA_2)):
        folder = shutil.copytree(llama, place / model_type / "original")
        write(folder / "config.json", {"model_type": model_type})
        write(folder / "tokenizer.json", json.loads((llama / "tokenizer.json").read_bytes()) | steps)
    shutil.copytree(llama, place / "typed_llama/original", ignore=shutil.ignore_patterns("*_config.json", "*_map.json"))
    write(place / "typed_llama/original/config.json", {"model_type": "llama"})
    for model_type, name in IMPLIED.items():
        content = document(**SHAPES[name]) | {"added_tokens": [added(262, "<|endoftext|>")]}
        files = {"tokenizer.json": content, "config.json": {"model_type": model_type}, "tokenizer_config.json": {}}
        files |= {
            "vocab.json": content["model"]["vocab"],
            "merges.txt": "\n".join(["#version: 0.2", *content["model"]["merges"], ""]),
        }
        for file, text in files.items():
            write(place / model_type / "original" / file, text)
    for name, templates in TEMPLATES.items():
        files = {"tokenizer.json": document(), "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"}}
        for file, text in (
            files | templates | {"processor_config.json": {"processor_class": "LlavaProcessor"}}
        ).items():
            write(place / name / "original" / file, text)

    for original in place.glob("*/original"):
        tok = pairsmith.load(original)
        tok.save(original.with_name("copy"))
        if original.parent.name in ("roberta", "llama"):
            pairsmith.extend(tok, texts=["wordwise " * 9], add=1).save(original.with_name("extended"))
        in_place = shutil.copytree(original, original.with_name("in_place"))
        for token in ("<one>", "<two>"):
            pairsmith.load(in_place).with_special_tokens([token]).save(in_place, force=True)
    return place


@pytest.fixture(scope="module")
def seen(fetch, place):
    data = {"folders": list(map(str, place.glob("*/*"))), "texts": TEXTS}
    versions = {4: fetch(outside.transformers_4), 5: ""}
    results = {version: run_with(packages, f"import os\n{OBSERVER}", data) for version, packages in versions.items()}
    return lambda version, name, copy: results[version][str(place / name / copy)]


@pytest.mark.parametrize("name", SLOW)
def test_the_slow_class_reads_a_copy(seen, name):
    assert seen(4, name, "original")["is_slow"]
    for version in (4, 5):
        original = seen(version, name, "original")
        assert seen(version, name, "copy") == original
        assert seen(version, name, "in_place") == original | {"size": original["size"] + 2}


@pytest.mark.parametrize(("name", "is_slow"), [("roberta", True), ("llama", False)])
def test_an_extended_copy_gives_its_new_ids_even_without_use_fast(seen, place, name, is_slow):
    ids = pairsmith.load(place / name / "extended").encode_batch(TEXTS).tolist()
    assert seen(4, name, "extended")["slow_ids"] == ids != seen(4, name, "original")["slow_ids"]
    assert seen(4, name, "extended")["is_slow"] == is_slow


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_processor_keeps_its_chat_template(seen, name):
    expected = {"default": "{{ 1 }}", "tools": "{{ 2 }}"} if name == "named" else "{{ 1 }}"
    for version, copy in itertools.product((4, 5), ("original", "in_place")):
        assert seen(version, name, copy)["template"] == expected


@pytest.mark.parametrize("name", ["mistral", "phi3"])
def test_a_copy_pads_on_the_left_as_its_original_does_in_4(seen, name):
    assert [seen(4, name, copy)["side"] for copy in ("original", "copy", "in_place")] == ["left"] * 3


def test_where_the_class_stays_each_version_pads_as_it_did(seen):
    assert seen(5, "mistral", "in_place")["side"] == seen(5, "mistral", "original")["side"] == "right"


@pytest.mark.parametrize("name", [*IMPLIED, "typed_llama"])
def test_a_class_that_only_the_models_type_implies(seen, name):
    original = seen(4, name, "original")
    assert original["eos"] and original["keys"] == ["attention_mask", "input_ids"]
    assert seen(4, name, "copy") == original
    assert seen(5, name, "copy")["ids"] == seen(5, name, "original")["ids"]


@pytest.mark.parametrize("name", [*SLOW, *TEMPLATES])
def test_a_copy_is_ours_to_replace_and_holds_no_document(place, name, tmp_path):
    assert [path.name for path in (place / name / "in_place/.replaced").iterdir()] == ["1"]
    shutil.copytree(place / name / "copy", tmp_path / "corpus/copy")
    write(tmp_path / "corpus/text.txt", "hello")
    assert pairsmith.tally(tmp_path / "corpus", tmp_path / "all.tally")["documents"] == 1
