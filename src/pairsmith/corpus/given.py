"""Texts that a Python caller holds: in a list, a table, a column, or batches."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pairsmith.errors import CorpusError, option
from pairsmith.wording import some

_ROWS_AT_ONCE = 1000


def plain_texts(given: Any) -> Iterable[Any]:
    """One text after another. Looping over one text would give its characters, and over a table its columns' names."""
    if isinstance(given, list | tuple):
        return given
    if _is_table(given):
        raise _not_texts(given)
    require_documents(given)
    return _values_of(given)


def require_documents(given: object) -> None:
    if isinstance(given, str | bytes):
        raise CorpusError("expected an iterable of texts, not one text; put it in a list")
    if isinstance(given, Mapping):
        raise _not_texts(given)
    if not isinstance(given, Iterable) and not hasattr(given, "__getitem__"):
        raise CorpusError(f"expected an iterable of texts, not {type(given).__name__}")


def may_have_fields(given: object) -> bool:
    """Whether `text_field` can have a use. An iterator cannot be looked into."""
    return not isinstance(given, list | tuple) or not all(isinstance(item, str | bytes) for item in given[:1])


def documents_of(given: Any, field: str) -> Iterator[Any]:
    """For a corpus. It may also be a table with this column, or give batches, rows or tables in place of texts."""
    if _is_table(given):
        yield from _column_of(given, field)
        return
    for item in _values_of(given):
        if isinstance(item, str | bytes):
            yield item
        elif isinstance(item, Mapping):
            _require_field(field, item, "a row")
            yield from _one_or_a_batch(item[field])
        else:
            yield from _column_of(item, field) if _is_table(item) else _one_or_a_batch(item)


def _one_or_a_batch(item: Any) -> Iterable[Any]:
    """A tuple is no batch, since it often holds a text and its label."""
    is_array = hasattr(item, "to_pylist") or getattr(item, "ndim", None) == 1
    return _values_of(item) if isinstance(item, list) or is_array else [item]


def _column_of(table: Any, field: str) -> Iterator[Any]:
    """Of `datasets`, Arrow, pandas or Polars. A streamed dataset may not know its columns."""
    names = table.column_names if hasattr(type(table), "column_names") else table.columns
    if names is not None:
        _require_field(field, names, f"the {type(table).__name__}")
    if not hasattr(type(table), "select_columns"):
        yield from _values_of(table[field])
        return
    for batch in table.select_columns([field]).iter(_ROWS_AT_ONCE):
        yield from _values_of(batch[field])


def _values_of(column: Any) -> Iterable[Any]:
    """Looping over a column of Arrow's would give its own kind of scalar."""
    if not hasattr(column, "to_pylist"):
        values: Iterable[Any] = column
        return values
    starts = range(0, len(column), _ROWS_AT_ONCE)
    return (value for start in starts for value in column.slice(start, _ROWS_AT_ONCE).to_pylist())


def _require_field(field: str, names: Iterable[Any], holder: str) -> None:
    if field not in names:
        known = some(map(repr, names)) or "none"
        raise CorpusError(f"{holder} has no field {field!r}; it has {known} (see {option('text_field')})")


def _is_table(given: object) -> bool:
    return hasattr(type(given), "columns") or hasattr(type(given), "column_names")


def _not_texts(given: object) -> CorpusError:
    return CorpusError(
        f"expected an iterable of texts, not a {type(given).__name__}. Give the column that holds them, as in "
        "data['text'], or one split of a dataset, as in data['train']"
    )
