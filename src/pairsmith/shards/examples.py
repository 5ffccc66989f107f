"""What a record of a chat dataset holds: `messages`, a conversation in ShareGPT's form, or a prompt and a completion.

Tables cannot hold objects whose fields vary, so any part that is no text may also be a string of JSON.
"""

import json
from typing import Any, NamedTuple

from pairsmith.chat.forms import json_or_text
from pairsmith.chat.messages import Conversation, conversation_of, is_simple
from pairsmith.chat.pairs import TextPair
from pairsmith.corpus.conversations import PAIR, are_messages, no_conversation
from pairsmith.corpus.options import ReadOptions
from pairsmith.corpus.records import MISSING, BadRecord, describe, look_up
from pairsmith.errors import option

_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
}


class Dialogue(NamedTuple):
    conversation: Conversation
    ignored: list[int]
    """The numbers of the messages that are not to be learned, even if they are the assistant's."""


def example_of(record: Any, options: ReadOptions) -> Dialogue | TextPair:
    """Raises BadRecord or ChatError."""
    if isinstance(record, BadRecord):
        raise record
    if isinstance(record, list):
        return _dialogue({}, record)
    if not isinstance(record, dict):
        raise BadRecord(f"expected an object that holds a conversation, not {describe(record)}")
    present = [field for field in options.main_fields if look_up(record, field) not in (MISSING, None, "")]
    if not present:
        raise BadRecord(no_conversation(record, options))
    field = present[0]
    if field in PAIR:
        return _pair(record)
    if "completion" in present and "prompt" in present:
        raise BadRecord(
            f"it has both {field!r} and a prompt with a completion; say which counts, with "
            f"{option('text_field', field)} or {option('text_field', 'completion')}"
        )
    dialogue = _dialogue(record, turns := _parsed(look_up(record, field), f"the field {field!r}"))
    if "prompt" in record and not any(message["role"] == "user" for message in dialogue.conversation.messages):
        return _pair(record | {"completion": turns})  # such as `chosen` in a dataset of preferences
    return dialogue


def _pair(record: dict[str, Any]) -> Dialogue | TextPair:
    for field in PAIR:
        if record.get(field) is None:
            raise BadRecord(f"a prompt and a completion go together, and it has no {field}")
    prompt, completion = record["prompt"], record["completion"]
    asked, answered = _as_messages(prompt), _as_messages(completion)
    if asked is not None and answered is not None:
        return _dialogue(record, asked + answered, given=len(asked))
    if isinstance(prompt, str) and isinstance(completion, str):
        return TextPair(prompt, completion)
    kinds = f"{describe(prompt)} and {describe(completion)}"
    raise BadRecord(f"the prompt and the completion must be two strings or two lists of messages, not {kinds}")


def _as_messages(value: Any) -> list[Any] | None:
    """A string is a text, unless it is the JSON of a list of messages."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        parsed = json_or_text(value)
        return parsed if isinstance(parsed, list) and are_messages(parsed) else None
    return value if isinstance(value, list) else None


def _dialogue(record: dict[str, Any], turns: Any, given: int = 0) -> Dialogue:
    """The first `given` turns are the prompt."""
    if not isinstance(turns, list):
        raise BadRecord(f"a conversation is a list of messages, not {describe(turns)}")
    messages = [_message(turn, number) for number, turn in enumerate(turns)]
    system, tools = record.get("system"), _tools(record.get("tools"))
    if tools and isinstance(turns[0] if turns else None, dict) and "from" in turns[0]:
        tools = [tool if "function" in tool else {"type": "function", "function": tool} for tool in tools]
    if system and messages and messages[0].get("role") != "system":
        messages.insert(0, {"role": "system", "content": system})
        given += 1
    ignored = [number for number, message in enumerate(messages) if number < given or message.get("weight") == 0]
    variables = _parsed(record.get("chat_template_kwargs") or None, "chat_template_kwargs")
    return Dialogue(conversation_of(messages, tools, False, variables), ignored)


def _message(turn: Any, number: int) -> dict[str, Any]:
    if type(turn) is dict and is_simple(turn):
        return turn
    if type(turn) is not dict:
        turn = _parsed(turn, f"message {number}")
        if not isinstance(turn, dict):
            raise BadRecord(f"message {number} must be an object with a role and content, not {describe(turn)}")
    if turn.get("weight") not in (None, 0, 1):
        raise BadRecord(f"the weight of message {number} must be 0 or 1, not {turn['weight']!r:.40}")
    if "from" in turn and turn.get("role") is None:
        turn = _from_sharegpt(turn, number)
    if "tool_calls" in turn:
        calls = _parsed(turn["tool_calls"] or None, f"the tool_calls of message {number}")
        turn = turn | {"tool_calls": _each_parsed(calls, f"the tool_calls of message {number}")}
    return turn


def _from_sharegpt(turn: dict[str, Any], number: int) -> dict[str, Any]:
    message = dict(turn)
    sender, value = message.pop("from"), message.pop("value", message.get("content"))
    if sender == "function_call":
        called = _parsed(value, f"the function call in message {number}")
        calls = [{"type": "function", "function": one} for one in (called if isinstance(called, list) else [called])]
        return message | {"role": "assistant", "content": "", "tool_calls": calls}
    role = _SHAREGPT_ROLES.get(sender, sender) if isinstance(sender, str) else None
    return message | {"role": role, "content": value}


def _tools(given: Any) -> list[dict[str, Any]] | None:
    return _each_parsed(_parsed(given, "the field 'tools'"), "the field 'tools'") if given else None


def _each_parsed(items: Any, what: str) -> list[dict[str, Any]] | None:
    """An empty list is how a table says that there are none."""
    if items is None or items == []:
        return None
    parsed: list[Any] = [_parsed(item, what) for item in items] if isinstance(items, list) else [None]
    if not all(isinstance(item, dict) for item in parsed):
        raise BadRecord(f"{what} must be a list of objects")
    return parsed


def _parsed(value: Any, what: str) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value, strict=False)
    except (ValueError, RecursionError) as error:
        raise BadRecord(f"{what} is a string, and not valid JSON: {error}") from None
