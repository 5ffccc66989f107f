"""From a file, a folder or a hub name to a spec."""

import operator
from collections.abc import Mapping

from msgspec.structs import replace

from pairsmith.errors import UsageError, option, option_name, require_choice
from pairsmith.formats import table
from pairsmith.formats.interface import Supplied
from pairsmith.formats.locating import locate
from pairsmith.formats.opening import OpenFile, opened
from pairsmith.output import StrPath
from pairsmith.patterns import dialects, well_known
from pairsmith.spec.components import NFC
from pairsmith.spec.spec import Spec


def read_spec(
    source: StrPath,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    preset: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    """Read a tokenizer without judging it. The options fill in what a bare vocabulary leaves open."""
    supplied = Supplied(_pattern(preset, pattern), _ids_by_text(special_tokens))
    with opened(locate(source, revision, subfolder)) as file:
        spec = format_of(file).reader.read(file, supplied)
    return replace(spec, normalizer=NFC()) if preset == "qwen2" else spec


def format_of(file: OpenFile) -> table.Format:
    """A file that no format knows is read as a tokenizer.json, whose reader then says what is wrong with it."""
    return next((row for row in table.FORMATS if row.reader.sniff(file)), table.TOKENIZER_JSON)


def _pattern(preset: str | None, pattern: object) -> str | None:
    """The pattern that the caller gives, in tokenizer.json's spelling."""
    if preset is not None and pattern is not None:
        raise UsageError(f"give {option('preset')} or {option('pattern')}, not both")
    if preset is not None:
        require_choice("preset", preset, tuple(well_known.NAMED))
        return well_known.NAMED[preset]
    if pattern is None:
        return None
    if not isinstance(pattern, str) or not pattern:
        raise UsageError(f"{option_name('pattern')} must be the text of a regular expression, not {pattern!r}")
    return dialects.from_fancy_regex(pattern)


def _ids_by_text(given: object) -> dict[str, int]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(_is_token_with_id(text, id_) for text, id_ in given.items()):
        raise UsageError('special_tokens maps each text, which is not empty, to its id, as in {"<s>": 100257}')
    return {text: operator.index(id_) for text, id_ in given.items()}


def _is_token_with_id(text: object, id_: object) -> bool:
    is_integer = hasattr(id_, "__index__") and not isinstance(id_, bool)  # NumPy's too
    return isinstance(text, str) and text != "" and is_integer
