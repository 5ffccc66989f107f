"""Whether every text has tokens: missing and rewritten byte symbols, and the unknown token."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from pairsmith.checks.findings import Finding, fix_option
from pairsmith.spec import alphabet
from pairsmith.spec import components as parts
from pairsmith.spec.alphabet import NEVER_IN_UTF8
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted, some

_DROPPED = (
    "`tokenizers` drops such text without a trace, and its neighbours can then merge; pairsmith stops with an error"
)


def missing_bytes(spec: Spec) -> dict[str, int]:
    """Each token that the model would need for some byte and lacks, with that byte."""
    model = spec.model
    if spec.byte_level:
        prefixes, suffixes = (
            dict.fromkeys(("", affix or "")) for affix in (model.continuing_subword_prefix, model.end_of_word_suffix)
        )
        needed = {a + s + b: byte for a in prefixes for b in suffixes for byte, s in enumerate(alphabet.SYMBOLS)}
    elif model.byte_fallback:
        needed = {
            alphabet.fallback_token(byte): byte for byte in range(256) if byte > 127 or chr(byte) not in model.vocab
        }
    else:
        needed = {}
    return {token: byte for token, byte in needed.items() if token not in model.vocab}


def rewritten_symbols(spec: Spec) -> dict[str, tuple[str, int]]:
    """Each byte symbol that Unicode normalization of the file turned into other text, with that entry."""
    missing = [symbol for symbol in alphabet.SYMBOLS if symbol not in spec.model.vocab] if spec.byte_level else []
    forms = {s: {unicodedata.normalize(form, s) for form in ("NFKC", "NFD", "NFKD")} - {s} for s in missing}
    if not any(forms.values()):
        return {}
    hidden = defaultdict(list)
    for text, id_ in spec.shadowed:
        hidden[text].append(id_)
    explained = {left + right for left, right in spec.bpe.merges} | {token.content for token in spec.added}
    found = {}
    for symbol in missing:
        for text in sorted(forms[symbol] & spec.model.vocab.keys()):
            ids = sorted([*hidden[text], spec.model.vocab[text]])
            # A text with a right to its place keeps one entry: ASCII comes before the other bytes, merges after them.
            spare = ids[1:] if text in set(alphabet.SYMBOLS) else ids[:-1] if text in explained else ids
            if spare:
                found[symbol] = (text, spare[0])
    return found


def has_unknown_token(spec: Spec) -> bool:
    return spec.model.unk_token in spec.model.vocab


def lacks_byte_mapping(spec: Spec) -> bool:
    decodes_bytes = any(isinstance(step, parts.ByteLevel) for step in parts.flatten(spec.decoder))
    return decodes_bytes and not spec.byte_level and "Ġ" in spec.model.vocab and " " not in spec.model.vocab


def findings(spec: Spec) -> Iterator[Finding]:
    rewritten = rewritten_symbols(spec)
    if rewritten:
        entries = (
            f"{s} (byte 0x{alphabet.SYMBOLS.index(s):02X}) became {t!r} at id {i}" for s, (t, i) in rewritten.items()
        )
        yield Finding(
            "error",
            "rewritten-bytes",
            f"Something normalized the file's own text: {some(entries)}.",
            f"Characters that hold these bytes have no token. {_DROPPED}.",
            f"{fix_option()} gives the symbols their ids back.",
            [id_ for _, id_ in rewritten.values()],
            list(rewritten),
        )
    if missing := {token: byte for token, byte in missing_bytes(spec).items() if token not in rewritten}:
        yield _missing(spec, missing)
    if lacks_byte_mapping(spec):
        yield Finding(
            "error",
            "no-byte-mapping",
            "The vocabulary and the decoder are byte-level, but the pre-tokenizer has no ByteLevel step.",
            "Spaces, line ends and most of what is not ASCII get no token, or a wrong one.",
            "End `$.pre_tokenizer` with the ByteLevel step that the tokenizer was trained with.",
        )
    elif not spec.byte_level and not spec.model.byte_fallback:
        yield _characters(spec)


def _missing(spec: Spec, missing: dict[str, int]) -> Finding:
    values = sorted(set(missing.values()))
    in_text = [byte for byte in values if byte not in NEVER_IN_UTF8]
    remedy = f"{fix_option()} appends them; the model's embeddings must then grow."
    if not in_text:
        cause = f"No token for {counted(len(values), 'byte')} that UTF-8 never holds."
        return Finding("note", "missing-bytes", cause, "All text is covered; raw bytes may not be.", "None needed.")
    shown = some(f"0x{byte:02X}" + (f" {chr(byte)!r}" if 32 <= byte < 127 else "") for byte in in_text)
    cause = f"No token for {counted(len(values), 'byte')}, of which text can hold {len(in_text)}: {shown}."
    if has_unknown_token(spec):
        lost = f"Such text becomes the unknown token {spec.model.unk_token!r}, and cannot be decoded."
        return Finding("warning", "missing-bytes", cause, lost, remedy, tokens=list(missing))
    return Finding(
        "error", "missing-bytes", f"{cause} {_no_unknown(spec)}", f"{_DROPPED}.", remedy, tokens=list(missing)
    )


def _characters(spec: Spec) -> Finding:
    cause = (
        f"The vocabulary has {counted(sum(len(token) == 1 for token in spec.model.vocab), 'character')} and no bytes."
    )
    if has_unknown_token(spec):
        return Finding(
            "warning",
            "unknown-token",
            cause,
            f"Any other character becomes {spec.model.unk_token!r}, and cannot be decoded.",
            "None, if that is meant. A byte-level tokenizer covers all text.",
        )
    return Finding(
        "error",
        "no-unknown-token",
        f"{cause} {_no_unknown(spec)}",
        f"Any other character has no token. {_DROPPED}.",
        f"{fix_option()} appends an unknown token; the model's embeddings must then grow.",
    )


def _no_unknown(spec: Spec) -> str:
    named = spec.model.unk_token
    return "There is no unknown token." if named is None else f"The unknown token {named!r} is not in the vocabulary."
