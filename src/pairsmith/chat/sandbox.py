"""Jinja's sandbox, with the settings and names that chat templates are written for."""

import json
from types import BuiltinMethodType
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from pairsmith.chat import tracing

_LARGEST_PRODUCT = 1 << 24
"""The characters, items or bits that `*` and `**` may make."""
_ATTRIBUTES_OF_A_DICT = frozenset(dir(dict))
_HARMLESS: dict[type, frozenset[str]] = {
    str: frozenset("startswith endswith strip lstrip rstrip split rsplit lower upper".split()),
    dict: frozenset("get items keys values".split()),
    LoopContext: frozenset("index index0 first last length".split()),
}
"""Attributes that templates use all the time, and that Jinja's sandbox would pass on as they are."""
_PLAIN = frozenset({str, int, bool})
_SCOPES = frozenset({"_loop_vars", "_block_vars"})


class _GenerationTag(Extension):
    """`{% generation %}` surrounds what the assistant generates."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return tracing.generated(nodes.Scope(body, lineno=line))


class Sandbox(ImmutableSandboxedEnvironment):
    """A template can read its variables, but change none and reach nothing beyond them."""

    intercepted_binops = frozenset({"*", "**"})

    def __init__(self) -> None:
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols])
        self.filters |= {"tojson": _to_json, **tracing.FILTERS}
        self.globals["raise_exception"] = _raise
        self.binop_table |= {"*": _multiply, "**": _power}
        self._verdicts: dict[tuple[type, str], bool] = {}

    def getattr(self, obj: Any, attribute: str) -> Any:
        """`message.role` is most of what a template does, and Jinja gets there by way of an exception."""
        kind = type(obj)
        if kind is dict and attribute not in _ATTRIBUTES_OF_A_DICT:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _HARMLESS.get(kind, ()):
            return getattr(obj, attribute)
        if kind is Namespace and attribute[:1] != "_" and type(value := getattr(obj, attribute, None)) in _PLAIN:
            return value
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Jinja asks each function whether it is safe and what it wants, and passes a loop's variables to some."""
        is_method = type(function) is BuiltinMethodType
        if is_method and function.__name__ in _HARMLESS.get(type(function.__self__), ()) and keywords.keys() <= _SCOPES:
            return function(*arguments)
        return super().call(context, function, *arguments, **keywords)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's verdict is slow, and depends only on the type and the name."""
        key = type(obj), attr
        if key not in self._verdicts:
            self._verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self._verdicts[key]


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter is for web pages: it escapes `<`, and sorts the keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def _raise(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _multiply(left: Any, right: Any) -> Any:
    if isinstance(left, int) and not isinstance(right, int):
        left, right = right, left
    if isinstance(right, int) and isinstance(left, str | list | tuple):
        _require_modest(len(left) * right)
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        _require_modest(base.bit_length() * exponent)
    return base**exponent


def _require_modest(size: int) -> None:
    if size > _LARGEST_PRODUCT:
        raise OverflowError(f"it makes a value of size {size:,}, and the limit is {_LARGEST_PRODUCT:,}")
