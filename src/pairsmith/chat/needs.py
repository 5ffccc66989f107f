"""What a chat template needs of a tokenizer, as far as the template itself shows it."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pairsmith.chat import probes
from pairsmith.chat.probes import ASSISTANT, SYSTEM, TOOL, USER, Prober
from pairsmith.chat.template import ChatTemplate
from pairsmith.errors import ChatError
from pairsmith.spec import controls

_IN_BRACKETS = re.compile(r"<[^\s<>]{1,60}>|\[[^\s\[\]]{1,60}\]")
_TOKEN_VARIABLES = ("bos_token", "eos_token")


class TemplateNeeds(NamedTuple):
    tokens: list[str]
    """The texts that it spells and whose names are those of control tokens, in the order of a conversation."""
    end_of_turn: str | None
    """The one of those that follows an answer."""
    roles: list[str]
    """The roles, such as `bos_token`, whose token it writes."""


def needs_of(source: str, tokens: Mapping[str, Any]) -> TemplateNeeds:
    """`tokens` are the tokenizer's variables. Raises ChatError if a question and its answer cannot be rendered."""
    stand_ins = {role: f"{role}-stand-in" for role in _TOKEN_VARIABLES if role not in tokens}
    template = ChatTemplate(source, {**tokens, **stand_ins})
    prober = Prober(template, {})
    exchange = prober.render([USER, ASSISTANT, USER]).text
    if probes.QUESTION not in exchange or probes.ANSWER not in exchange:
        raise ChatError("the chat template does not write what the user and the assistant say")
    texts = [exchange]
    for messages in ([SYSTEM, USER, ASSISTANT], [USER, prober.tool_call or ASSISTANT, TOOL]):
        with contextlib.suppress(ChatError):  # a template need not take every role
            texts.append(prober.render(messages).text)
    spelled = dict.fromkeys(token for text in (*texts, *template.constants) for token in _tokens_in(text))
    after_the_answer = exchange.partition(probes.ANSWER)[2].partition(probes.QUESTION)[0].lstrip()
    end_of_turn = next((token for token in spelled if after_the_answer.startswith(token)), None)
    roles = [role for role, stand_in in stand_ins.items() if any(stand_in in text for text in texts)]
    return TemplateNeeds(list(spelled), end_of_turn, roles)


def _tokens_in(text: str) -> list[str]:
    return list(filter(controls.has_control_name, _IN_BRACKETS.findall(text)))
