"""`encode` and `decode` for a short line, in which a Python method would take a sixth of the time.

Each decorator puts compiled code in front of a method of Tokenizer. That code takes the same arguments, handles the
usual call, and leaves the others to the method. Whoever inspects it sees the method's signature, help and source.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import cython
from cython.cimports.pairsmith.decoding.joiner import Joiner
from cython.cimports.pairsmith.encoding.short_texts import ShortTextEncoder

M = TypeVar("M", bound=Callable[..., Any])


@cython.cclass
class ShortCalls:
    """The base of Tokenizer. It holds what the compiled code needs, each from its first use on."""

    _short_texts: ShortTextEncoder
    _joiner: Joiner


def with_short_encoding(method: M) -> M:
    def encode(
        self: ShortCalls,
        text: Any,
        template: Any = True,
        special: Any = None,
        unknown: Any = "error",
        *,
        dropout: Any = None,
        alpha: Any = None,
        seed: Any = None,
    ) -> Any:
        if dropout is None and alpha is None and seed is None and (template is True or template is False):
            if self._short_texts is None:
                self._short_texts = self.engine.short_texts  # type: ignore[attr-defined]
            ids = self._short_texts.encode(text, template is True, special, unknown)
            if ids is not None:
                return ids
        return method(self, text, template, special, unknown, dropout=dropout, alpha=alpha, seed=seed)

    return _standing_for(method, encode)


def with_short_decoding(method: M) -> M:
    def decode(self: ShortCalls, ids: Any, skip_special: Any = False, *, skip_invalid: Any = False) -> Any:
        if skip_invalid is not False:
            return method(self, ids, skip_special, skip_invalid=skip_invalid)
        if self._joiner is None:
            decoder = self.decoder  # type: ignore[attr-defined]
            if not decoder.only_joins:
                return method(self, ids, skip_special)
            self._joiner = decoder.joiner
        return self._joiner.join(ids, skip_special, True)

    return _standing_for(method, decode)


def _standing_for(method: M, function: Any) -> M:
    return functools.update_wrapper(function, method)  # type: ignore[return-value]
