"""Getting transformers tokenizers that run on pairsmith."""

from __future__ import annotations

import copy
import os
import tempfile
from typing import Any

from pairsmith.encoding.options import Unknown
from pairsmith.errors import TokenizerFileError, UsageError, require_choice, warn
from pairsmith.tokenizer import Tokenizer, collector_paused, load

_UNKNOWN = ("error", "drop")


def to_transformers(tokenizer_or_source: Any, *, unknown: Unknown = "error", **options: Any) -> Any:
    """A fast tokenizer of the model's own class in transformers, which encodes and decodes with pairsmith.

    >>> fast = pairsmith.to_transformers(tok)
    >>> fast("Hello world", return_offsets_mapping=True)["offset_mapping"]
    [(0, 5), (5, 11)]

    It takes a hub name, a folder, a file that `load` reads, or a tokenizer of pairsmith, transformers or `tokenizers`.
    A tokenizer that is given stays as it is. `options` go to `AutoTokenizer.from_pretrained`.
    `unknown` says what a character with no token is, if there is no unknown token: an error, or left out.
    """
    require_choice("unknown", unknown, _UNKNOWN)
    with collector_paused():
        fast = _own_tokenizer(tokenizer_or_source, options)
    if not isinstance(fast, _transformers().PreTrainedTokenizerFast):
        raise UsageError(f"{type(fast).__name__} is not a fast tokenizer, so it has no backend to replace")
    try:
        _replace_backend(fast, unknown)
    except TokenizerFileError as error:
        raise type(error)(f"pairsmith cannot run {_name_of(fast)}: {error}") from None
    return fast


def patch_transformers(*, unknown: Unknown = "error") -> None:
    """From now on, `AutoTokenizer`, pipelines and processors load fast tokenizers that run on pairsmith.

    One that pairsmith cannot run stays as it is, with a warning. `unknown` is as for `to_transformers`.
    """
    require_choice("unknown", unknown, _UNKNOWN)
    fast_class = _transformers().PreTrainedTokenizerFast

    def from_pretrained(cls: type, *arguments: Any, **options: Any) -> Any:
        with collector_paused():
            fast = super(fast_class, cls).from_pretrained(*arguments, **options)  # type: ignore[misc]
        try:
            _replace_backend(fast, unknown)
        except TokenizerFileError as error:
            warn(f"{_name_of(fast)} runs on `tokenizers`, since pairsmith cannot run it: {error}")
        return fast

    fast_class.from_pretrained = classmethod(from_pretrained)


def unpatch_transformers() -> None:
    """Undo `patch_transformers`. The tokenizers that were loaded meanwhile keep running on pairsmith."""
    fast_class = _transformers().PreTrainedTokenizerFast
    if getattr(vars(fast_class).get("from_pretrained"), "__module__", None) == __name__:
        del fast_class.from_pretrained


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise UsageError("this needs transformers: pip install 'pairsmith[transformers]'") from None
    return transformers


def _own_tokenizer(given: Any, options: dict[str, Any]) -> Any:
    """A transformers tokenizer that nobody else has."""
    transformers = _transformers()
    import tokenizers

    if isinstance(given, transformers.PreTrainedTokenizerBase):
        if options:
            raise UsageError(f"{next(iter(options))} is an option for loading, but this tokenizer is loaded already")
        return copy.deepcopy(given)
    if isinstance(given, tokenizers.Tokenizer):
        return transformers.PreTrainedTokenizerFast(tokenizer_object=given, **options)
    if not isinstance(given, Tokenizer | str | os.PathLike):
        raise UsageError(f"to_transformers takes a tokenizer, a path or a hub name, not {type(given).__name__}")
    if not isinstance(given, Tokenizer) and not os.path.isfile(given):
        return transformers.AutoTokenizer.from_pretrained(given, **options)
    ours = given if isinstance(given, Tokenizer) else load(given)
    with tempfile.TemporaryDirectory() as folder:
        ours.save(folder)
        fast = transformers.AutoTokenizer.from_pretrained(folder, **options)
    fast.name_or_path = fast.init_kwargs["name_or_path"] = ours.name
    return fast


def _replace_backend(fast: Any, unknown: str) -> None:
    import tokenizers

    from pairsmith.integrations.backend import Backend

    old = fast._tokenizer
    if isinstance(old, Backend):
        backend = old.with_unknown(unknown)
    elif isinstance(old, tokenizers.Tokenizer):
        backend = Backend(old, unknown)
    else:
        raise TokenizerFileError(f"its backend has been replaced already, by {type(old).__module__}")
    backend.refresh()
    fast._tokenizer = backend


def _name_of(fast: Any) -> str:
    return fast.name_or_path or type(fast).__name__
