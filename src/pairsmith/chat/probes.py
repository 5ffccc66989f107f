"""Small conversations, which show how a template lays out its turns."""

from functools import cached_property, lru_cache
from typing import Any

from pairsmith.chat.messages import Conversation, Message
from pairsmith.chat.template import ChatTemplate, Rendering
from pairsmith.errors import ChatError

RULES, QUESTION, ANSWER, FUNCTION, RESULT = "Rrrrules", "Qqqquestion", "Aaaanswer", "ffffunction", "Ooooutcome"
"""No template has these texts of its own."""
_CALL_ID = "abcdefghi"  # Mistral's templates want nine characters


def turn(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def in_parts(message: Message) -> Message:
    return {**message, "content": [{"type": "text", "text": message.get("content", "")}]}


SYSTEM, USER, ASSISTANT = turn("system", RULES), turn("user", QUESTION), turn("assistant", ANSWER)
TOOL = turn("tool", RESULT) | {"name": FUNCTION, "tool_call_id": _CALL_ID}


def _call(arguments: object, **fields: str) -> Message:
    call = {"type": "function", "id": _CALL_ID, "function": {"name": FUNCTION, "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call], **fields}


_CALLS = [_call({"key": "value"}, content=""), _call('{"key": "value"}', content=""), _call({"key": "value"})]
"""Templates differ in the form that they take."""


class Prober:
    def __init__(self, template: ChatTemplate, variables: dict[str, Any]) -> None:
        self._template, self._variables = template, variables
        self.writes = lru_cache(self._find_if_written)
        """Whether the template writes a message of some role, as the first or as a later one."""

    def render(self, messages: list[Message], *, prompted: bool = False) -> Rendering:
        """A template for pictures may take each content only as a list of parts."""
        try:
            rendering = self._template.render(Conversation(messages, None, prompted, self._variables))
            if QUESTION in rendering.text:
                return rendering
        except ChatError as error:
            try:
                return self._render_parts(messages, prompted)
            except ChatError:
                raise error from None
        return self._render_parts(messages, prompted)

    def _render_parts(self, messages: list[Message], prompted: bool) -> Rendering:
        return self._template.render(Conversation(list(map(in_parts, messages)), None, prompted, self._variables))

    def _find_if_written(self, role: str, is_first: bool) -> bool:
        message = TOOL | {"role": role}
        before = [USER, self.tool_call or ASSISTANT] if role == "tool" else [USER, ASSISTANT]
        try:
            return RESULT in self.render([message, USER] if is_first else [*before, message]).text
        except ChatError:  # a template that objects to a message does not pass over it
            return True

    @cached_property
    def tool_call(self) -> Message | None:
        """A message that calls a tool, in a form that the template writes out. None if it has no such form."""
        for call in _CALLS:
            try:
                if FUNCTION in self.render([USER, call]).text:
                    return call
            except ChatError:
                continue
        return None
