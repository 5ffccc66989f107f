"""Write src/pairsmith/spec/transformers_classes.json by asking the installed transformers what each class does.

python tools/make_transformers_classes.py
"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import tokenizers
import transformers
from transformers.models.auto import tokenization_auto as auto

from pairsmith.spec.model import ROLES

TARGET = Path(__file__).parent.parent / "src/pairsmith/spec/transformers_classes.json"
AS_IT_IS = ("TokenizersBackend", "PreTrainedTokenizer", "PythonBackend", "MistralCommonBackend")


def describe(name: str, folder: str) -> dict[str, Any] | None:
    """What a class puts in place of a BPE file's own normalizer and pre-tokenizer, and the settings that it implies."""
    kind = auto.tokenizer_class_from_name(name)
    try:
        if kind.model is not tokenizers.models.BPE:
            return None
        default = kind.from_pretrained(folder)
    except (AttributeError, ImportError, KeyError, TypeError):  # not BPE, or it needs files of its own
        return None
    asked = {json.dumps(wanted): kind.from_pretrained(folder, add_prefix_space=wanted) for wanted in (True, False)}
    splitting = {key: splitting_of(tokenizer) for key, tokenizer in asked.items()}
    return {
        "roles": {role: str(getattr(default, role)) for role in ROLES if getattr(default, role)},
        "padding_side": default.padding_side,
        "splitting": splitting_of(default),
        "by_prefix_space": {key: value for key, value in splitting.items() if value != splitting_of(default)},
    }


def splitting_of(tokenizer: Any) -> dict[str, Any]:
    document = json.loads(tokenizer.backend_tokenizer.to_str())
    return {key: document[key] for key in ("normalizer", "pre_tokenizer")}


def main() -> None:
    model_types = defaultdict(list)
    for model_type, name in sorted(auto.TOKENIZER_MAPPING_NAMES.items()):
        if name:
            model_types["" if name.removesuffix("Fast") in AS_IT_IS else name.removesuffix("Fast")].append(model_type)
    with tempfile.TemporaryDirectory() as folder:
        tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0}, [])).save(f"{folder}/tokenizer.json")
        classes = {name: entry for name in sorted(model_types) if name and (entry := describe(name, folder))}
    table = {
        "version": transformers.__version__,
        "classes": classes,
        "model_types": {name: types for name, types in model_types.items() if name in classes or not name},
        "overriding": sorted(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS),
    }
    TARGET.write_text(json.dumps(table, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
