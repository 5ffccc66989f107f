"""Generated calls give the results of stock transformers, in both of its versions and for all three algorithms."""

import json
import os
import shutil
from pathlib import Path

import outside
import pytest
from support import run_with, seeds

SCRIPT = """
import generated_calls, transformers
results = [generated_calls.compare(source, options, range(*data["seeds"])) for source, options in data["sources"]]
print(json.dumps([transformers.__version__, results]))
"""
SPECIALS = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
FOLDERS = [
    ("smollm2", {"tokenizer_class": "GPT2Tokenizer", "eos_token": "<|im_end|>"}, {}),
    ("roberta", {"tokenizer_class": "RobertaTokenizer"}, {}),
    ("roberta", {"tokenizer_class": "RobertaTokenizer"}, {"add_prefix_space": True}),
    ("mistral-legacy", {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, **SPECIALS}, {}),
    ("t5", {"tokenizer_class": "T5Tokenizer"}, {}),
    ("bert", {"tokenizer_class": "BertTokenizer"}, {}),
]
"""transformers 5 builds Llama's and T5's pipelines anew, and not as their files have them."""


@pytest.mark.parametrize("version", ["4.57", "5."])
def test_results_are_those_of_the_stock_backend(version, fetch, real, tmp_path):
    sources = []
    for number, (name, config, options) in enumerate(FOLDERS):
        folder = tmp_path / f"{number}-{name}"
        folder.mkdir()
        shutil.copy(real(name), folder / "tokenizer.json")
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        sources.append((str(folder), options))
    packages = [fetch(outside.transformers_4)] if version == "4.57" else []
    path = os.pathsep.join(map(str, [*packages, Path(__file__).parent.parent, os.environ.get("PYTHONPATH", "")]))
    numbers = seeds(200)
    ran, results = run_with(path, SCRIPT, {"sources": sources, "seeds": [numbers.start, numbers.stop]})
    assert ran.startswith(version)
    for source, result in zip(sources, results, strict=True):
        assert result["differences"][:1] == [], source
        assert result["answered"] > 0.7 * len(numbers), source
