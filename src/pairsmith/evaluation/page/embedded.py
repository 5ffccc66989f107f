"""What the page's script is given: the example sentences and the vocabularies, as JSON."""

import base64
import json
from typing import Any

import numpy as np

from pairsmith.evaluation.measuring import Detail
from pairsmith.evaluation.vocabulary import TokenFacts
from pairsmith.spec import alphabet


def examples(series: int, name: str, detail: Detail) -> dict[str, Any]:
    """For sentences.js."""
    ids = sorted({id_ for texts in detail.examples.values() for example in texts for id_ in example.ids})
    unknown_id = detail.vocabulary.unknown_id
    return {
        "series": series,
        "name": name,
        "groups": list(detail.examples.items()),
        "spellings": {id_: detail.vocabulary.texts[id_] for id_ in ids},
        "unknown": unknown_id if unknown_id in ids else None,
    }


def vocabulary(detail: Detail) -> dict[str, Any]:
    """For vocabulary.js, search.js and cuts.js."""
    facts, used = detail.vocabulary, np.flatnonzero(detail.uses)
    model = facts.spec.model
    return {
        "texts": _with_affixes(facts),
        "kinds": base64.b64encode(facts.kinds.tobytes()).decode(),
        "kindNames": facts.kind_names,
        "present": list(facts.by_script()),
        "uses": dict(zip(used.tolist(), detail.uses[used].tolist(), strict=True)),
        "alphabet": alphabet.SYMBOLS,
        "rule": facts.outline.rule,
        # Each id is given as the step from the one before, which is mostly 1 and so keeps the page small.
        "joinedIdSteps": np.diff(facts.joined_ids(), prepend=0).tolist(),
        "longestWord": facts.outline.longest_word,
        "scores": None if facts.outline.scores is None else base64.b64encode(facts.outline.scores.tobytes()).decode(),
        "unknownScore": facts.outline.unknown_score,
        "unknown": facts.unknown_id,
        "byteLevel": facts.spec.byte_level,
        "byteFallback": model.byte_fallback,
        "prefix": model.continuing_subword_prefix or "",
        "suffix": model.end_of_word_suffix or "",
    }


def _with_affixes(facts: TokenFacts) -> list[str]:
    """In a list of tokens, `the`, `##the` and `the</w>` must not look alike."""
    model = facts.spec.model
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    if not prefix and not suffix:
        return facts.texts
    texts = []
    for token, text in zip(facts.spec.tokens, facts.texts, strict=True):
        if token and token.startswith(prefix) and token != prefix:
            text = prefix + text
        if token and token.endswith(suffix) and token != suffix and not text.endswith(suffix):
            text += suffix
        texts.append(text)
    return texts


def for_script(value: Any) -> str:
    """JSON for a script element, which only a `<` could end. Surrogates become their escapes."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return text.encode(errors="backslashreplace").decode()
