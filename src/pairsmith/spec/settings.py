"""How a tokenizer's configuration, `Spec.config`, names tokens."""

from typing import Any

EXTRA = "additional_special_tokens"
"""The key of the special tokens that have no role."""


def text_of(entry: object) -> str | None:
    """The text of a token that the configuration names, by itself or with flags."""
    text = entry.get("content") if isinstance(entry, dict) else entry
    return text if isinstance(text, str) else None


def extra_entries(config: dict[str, Any]) -> list[Any]:
    """The special tokens that have no role."""
    extras = config.get(EXTRA)
    return extras if isinstance(extras, list) else []
