"""A chat template, compiled, and what it makes of a conversation."""

import functools
import re
import traceback
from collections.abc import Mapping
from datetime import datetime
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.runtime import Context

from pairsmith.chat import tracing
from pairsmith.chat.messages import Conversation
from pairsmith.chat.sandbox import Sandbox
from pairsmith.errors import ChatError, UsageError, describe_os_error, option, option_name
from pairsmith.options.recipe import CHATML
from pairsmith.output import StrPath
from pairsmith.spec import settings
from pairsmith.spec.spec import Spec

LONGEST = 1 << 20
"""Characters of a template. The longest that models come with have some tens of thousands."""
_LONGEST_MESSAGE = 500
_STARTS_JSON = re.compile(r'\s*\{\s*"')
_FILE_NAME = "<template>"
"""What Jinja calls a template that has no file, in a traceback."""


class Rendering(NamedTuple):
    text: str
    trace: tracing.Trace


class ChatTemplate:
    """`tokens` has the variables that name special tokens, such as `bos_token`. Threads can share it."""

    def __init__(self, source: str, tokens: Mapping[str, Any], now: datetime | None = None) -> None:
        """`now` is the time that the template sees, if that is not to be the present one."""
        if len(source) > LONGEST:
            raise ChatError(f"the chat template has {len(source):,} characters, and the limit is {LONGEST:,}")
        self._compiled, self.has_tags, self.constants = _compile(source)
        """`constants` are the template's own texts."""
        self._variables = {
            **self._compiled.globals,
            "strftime_now": lambda form: (now or datetime.now()).strftime(form),
            "documents": None,
            **tokens,
        }

    def render(self, conversation: Conversation) -> Rendering:
        trace = tracing.Trace()
        variables = {
            **self._variables,
            **conversation.variables,
            "messages": conversation.messages,
            "tools": conversation.tools,
            "add_generation_prompt": conversation.add_generation_prompt,
            tracing.VARIABLE: trace,
        }
        # This is what `generate` does, less three copies of the variables.
        context = Context(self._compiled.environment, variables, None, self._compiled.blocks)
        try:
            try:
                trace.chunks.extend(self._compiled.root_render_func(context))
            except Exception:
                self._compiled.environment.handle_exception()  # it puts the template's lines in the traceback
        except Exception as error:
            raise ChatError(_failure(error)) from None
        return Rendering("".join(trace.chunks), trace)


def template_text(given: StrPath) -> str:
    if given == CHATML:
        return resources.files("pairsmith.chat").joinpath("chatml.jinja").read_text(encoding="utf-8")
    try:
        with Path(given).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST + 1)
    except OSError as error:
        raise UsageError(
            f"{option_name('chat_template')} takes {CHATML} or a file. {given}: {describe_os_error(error)}"
        ) from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{given}: byte {error.start} is not valid UTF-8. Save the template as UTF-8") from None
    if _STARTS_JSON.match(text):
        raise UsageError(f"{given} is JSON. Save the text of the template by itself, as in chat_template.jinja")
    return text


def source_of(spec: Spec, given: str | None, has_tools: bool) -> str:
    """`given` is the name of one of the tokenizer's templates, or a template."""
    templates = spec.chat_templates
    names = ", ".join(map(repr, templates))
    if given is not None:
        if not isinstance(given, str):
            raise ChatError(f"{option('chat_template')} takes a template's text or name, not {type(given).__name__}")
        if given not in templates and "{" not in given:
            known = f"the name of one of the tokenizer's ({names or 'it has none'})"
            raise ChatError(f"{option('chat_template', given[:80])} is neither a Jinja template nor {known}")
        return templates.get(given, given)
    if has_tools and "tool_use" in templates:
        return templates["tool_use"]
    if "default" in templates:
        return templates["default"]
    if templates:
        raise ChatError(
            f"the tokenizer has several chat templates and no default; {option('chat_template')} takes {names}"
        )
    raise ChatError(f"the tokenizer has no chat template; give one with {option('chat_template')}")


def token_variables(spec: Spec) -> dict[str, Any]:
    """Each token that the configuration names, such as `eos_token` and `image_token`."""
    extras = spec.config.get("extra_special_tokens")
    entries = spec.config | (extras if isinstance(extras, dict) else {})
    named = {
        name: text for name, entry in entries.items() if name.endswith("_token") and (text := settings.text_of(entry))
    }
    unnamed = [text for entry in settings.extra_entries(spec.config) if (text := settings.text_of(entry))]
    return named | {settings.EXTRA: unnamed} if unnamed else named


@functools.lru_cache(maxsize=32)
def _compile(source: str) -> tuple[jinja2.Template, bool, tuple[str, ...]]:
    sandbox = Sandbox()
    try:
        tree = sandbox.parse(source)
        values = [node.value for node in tree.find_all(jinja2.nodes.Const)]
        texts = [node.data for node in tree.find_all(jinja2.nodes.TemplateData)]
        compiled = sandbox.from_string(tracing.with_notes(tree))
    except jinja2.TemplateSyntaxError as error:
        raise ChatError(f"the chat template has a fault in line {error.lineno}: {_quoted(error.message)}") from None
    except (RecursionError, SyntaxError):  # Python's compiler takes 20 nested loops, or 100 nested blocks
        raise ChatError("the chat template is nested too deeply") from None
    return compiled, tracing.GENERATED in values, (*texts, *(value for value in values if isinstance(value, str)))


def _failure(error: Exception) -> str:
    if type(error) is jinja2.TemplateError:
        return f"the chat template refuses this conversation: {_quoted(str(error))}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE_NAME]
    place = f" in line {lines[-1]}" if lines else ""
    return f"the chat template fails{place}: {_quoted(str(error) or type(error).__name__)}"


def _quoted(message: str | None) -> str:
    """It can hold any text of the template or the conversation."""
    return repr((message or "")[:_LONGEST_MESSAGE])
