"""Datasets and templates differ in the form of a content and of a call's arguments.

Given the other form, a template may write nothing, or Python's spelling of a list, or JSON that is quoted twice.
"""

import json
from functools import cached_property
from typing import Any

from pairsmith.chat import probes
from pairsmith.chat.messages import Conversation, Message
from pairsmith.chat.probes import Prober
from pairsmith.chat.template import ChatTemplate
from pairsmith.errors import ChatError


class Conformer:
    def __init__(self, template: ChatTemplate) -> None:
        self._template = template

    def conform(self, conversation: Conversation) -> None:
        """In place, to the forms that the template takes."""
        for number, message in enumerate(conversation.messages):
            content = message.get("content")
            if type(content) is str and not self._takes_strings and self._takes_parts:
                message |= probes.in_parts(message)
            elif type(content) is list and message["role"] != "tool" and not self._takes_parts:
                message["content"] = _text_of(content, number)
            if "tool_calls" in message and self._takes_parsed_arguments:
                for call in message["tool_calls"]:
                    _parse_arguments(call.get("function", call))

    @cached_property
    def _takes_strings(self) -> bool:
        return self._writes([probes.USER, probes.ASSISTANT])

    @cached_property
    def _takes_parts(self) -> bool:
        return self._writes([probes.in_parts(probes.USER), probes.in_parts(probes.ASSISTANT)])

    def _writes(self, messages: list[Message]) -> bool:
        try:
            text = self._template.render(Conversation(messages, None, False, {})).text
        except ChatError:
            return False
        return all(said in text and repr(said) not in text for said in (probes.QUESTION, probes.ANSWER))

    @cached_property
    def _takes_parsed_arguments(self) -> bool:
        call = Prober(self._template, {}).tool_call
        return call is not None and isinstance(call["tool_calls"][0]["function"]["arguments"], dict)


def _text_of(parts: list[Any], number: int) -> str:
    """Servers put a line break between the parts too."""
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
        raise ChatError(f"message {number} has a part that is not text, and the chat template takes only text")
    return "\n".join(part["text"] for part in parts)


def _parse_arguments(function: Any) -> None:
    if isinstance(function, dict) and isinstance(function.get("arguments"), str):
        arguments = json_or_text(function["arguments"])
        if isinstance(arguments, dict):
            function["arguments"] = arguments


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
