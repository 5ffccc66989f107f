"""The token that ends a text. A chat model's `eos_token` often is not it: that one ends a turn of a conversation."""

import re
from collections.abc import Iterable

from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of

_IN_BRACKETS = r"[^\w\s]+(?:{})[^\w\s]+"
_TEXT_ENDS = (
    _IN_BRACKETS.format("end[_▁]?of[_▁]?(?:text|sentence)"),  # GPT-2, Llama 3, DeepSeek
    "</s>",  # Llama 2, Mistral, RoBERTa
    _IN_BRACKETS.format("eos(?:_token)?"),  # Gemma, Command R
    r"\[SEP\]",  # BERT
)
"""The usual names, the surest first."""
_TURN_END = (
    _IN_BRACKETS.format("(?:im|role|assistant)_end|eo[tm]_id|end[_▁]?of[_▁]?(?:turn|utterance|message)(?:_token)?")
    + r"|<\|(?:eot|eom|end|return)\|>|<turn\|>"
)


def usual_end(tokens: Iterable[str]) -> str | None:
    """The one of these special tokens whose name says that it ends a text.

    >>> usual_end(["<|im_end|>", "<|endoftext|>"]), usual_end(["<|im_start|>", "<|im_end|>"])
    ('<|endoftext|>', None)
    """
    texts = list(tokens)
    named = (text for name in _TEXT_ENDS for text in texts if re.fullmatch(name, text, re.IGNORECASE))
    return next(named, None)


def end_of_turn(spec: Spec) -> str | None:
    """The configured `eos_token`, if its name or the chat template shows that it ends a turn."""
    configured = spec.roles.get("eos_token")
    if not configured or usual_end([configured]):
        return None
    in_chat_template = spec.is_in_chat_template(configured)
    return configured if in_chat_template or re.fullmatch(_TURN_END, configured, re.IGNORECASE) else None


def end_of_text(spec: Spec) -> str | None:
    """The token that stands between documents. One that only the configuration names may have no id.

    It is the configured `eos_token`, unless that ends a turn. Otherwise it is a token with a usual name: the one
    that the template puts after a text, or else a special one. The end of a turn serves if there is nothing better.
    """
    configured = spec.roles.get("eos_token")
    if configured and not end_of_turn(spec):
        return configured
    # Not any token will do: RoBERTa has an ordinary <|endoftext|>, and Gemma an ordinary </s>.
    special = (token.content for token in spec.added if token.special)
    return usual_end(_after_a_text(spec)) or usual_end(special) or configured or None


def _after_a_text(spec: Spec) -> list[str]:
    tokens: list[str] = []
    for item in template_of(spec.post_processor).single:
        if item.sequence is not None:
            tokens.clear()
        elif spec.id_of(item.token) is not None:
            tokens.append(item.token)
    return tokens
