"""Control tokens: those that steer a model, and so must never come from a stranger's text.

Files do not flag them all as special. DeepSeek's leaves out <｜User｜>, and Qwen's <tool_call>, so that decoding
shows them. Other added tokens are ordinary text that the model was trained on: words, runs of spaces, HTML tags.
"""

import re

from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec

_IN_BRACKETS = re.compile(r"[<\[](?=\S*\w)\S+[>\]]")
_CONTROL_NAME = re.compile(
    r".*[|｜].*"
    r"|\W+(?:\w+:)?(?:think(?:ing)?|inst|sys|system_prompt|(?:tool|function|fim|im)_\w+|(?:start|begin|end)_of_\w+)\W+",
    re.IGNORECASE,
)
_FALLBACK_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


def control_tokens(spec: Spec) -> dict[str, int]:
    """The special tokens, and those in brackets whose name, role or use in a template shows what they are for."""
    used = {text for text in (*spec.roles.values(), *_in_template(spec)) if _IN_BRACKETS.fullmatch(text)}
    controls = {text: spec.model.vocab[text] for text in used if text in spec.model.vocab}
    chat_template = str(spec.config.get("chat_template") or "")
    for token in spec.added:
        text = token.content
        is_for_chat = _IN_BRACKETS.fullmatch(text) and (_CONTROL_NAME.fullmatch(text) or text in chat_template)
        if token.special or text in used or is_for_chat:
            controls[text] = token.id
    return controls


def is_plain(text: str) -> bool:
    """Whether a token is spaces or a fallback byte. Some files flag those as special, yet text is made of them."""
    return not text.replace("▁", " ").strip() or bool(_FALLBACK_BYTE.fullmatch(text))


def _in_template(spec: Spec) -> list[str]:
    texts: list[str] = []
    for part in parts.flatten(spec.post_processor):
        if isinstance(part, parts.TemplateProcessing):
            texts += (text for entry in part.special_tokens.values() for text in entry.tokens)
        elif isinstance(part, parts.RobertaProcessing | parts.BertProcessing):
            texts += (part.cls[0], part.sep[0])
    return texts
