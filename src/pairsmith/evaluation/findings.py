"""What one tokenizer's figures mean, in plain words, with the option that helps. Backticks mark code."""

from collections.abc import Iterator

from pairsmith.evaluation.languages import SAMPLES, label, listed
from pairsmith.evaluation.schema import UNSPACED_CHARS_PER_WORD, Overall, Remark, Result, Row

_AT_CEILING = 0.85
"""A tokenizer with this share of its ceiling's characters per token has all but reached it."""
_MUCH_HIGHER = 1.25
"""Another pattern is worth advising if its ceiling is this many times as high."""
_COSTLY = 2.0
_MANY_PARTS = 0.1
_LEVELS = ("problem", "warning", "note")


def findings_of(result: Result, keep_marks: str = "--preset multilingual") -> list[Remark]:
    """The gravest first. `keep_marks` is the option to advise for a pattern that cuts words at their marks."""
    found = [*_losses(result.rows), *_ceilings(result.rows, keep_marks), *_costs(result)]
    found += [*_partial_characters(result), *_length_limit(result)]
    found += [*_numbers_and_code(result.overall), *_room(result)] if result.overall else _earlier_report(result)
    return sorted(found, key=lambda finding: _LEVELS.index(finding.level))


def _losses(rows: dict[str, Row]) -> Iterator[Remark]:
    worst_first = sorted(rows, key=lambda name: -rows[name].missing_ratio)
    if names := [name for name in worst_first if rows[name].lost_symbols]:
        text = (
            f"Text is lost in {listed(names)}: {sum(row.lost_symbols or 0 for row in rows.values()):,} symbols have "
            "no token, which makes the token counts look better than they are. `pairsmith check --fix` adds missing "
            "bytes; a byte-level preset with `--alphabet full` loses nothing."
        )
        yield Remark("lost", "problem", text, names)
    if names := [name for name in worst_first if rows[name].unknown_tokens]:
        text = (
            f"The unknown token stands in for text in {listed(names)}, "
            f"{sum(row.unknown_tokens or 0 for row in rows.values()):,} times. A byte-level preset with "
            "`--alphabet full` has a token for everything."
        )
        yield Remark("unknown", "problem", text, names)
    if names := [name for name in worst_first if rows[name].removed_chars]:
        text = (
            f"The normalizer or the pre-tokenizer removes {sum(row.removed_chars or 0 for row in rows.values()):,} "
            f"characters of {listed(names)}, which makes the token counts look better than they are. Stripping "
            "accents also strips the vowel signs of many scripts."
        )
        yield Remark("removed", "problem", text, names)
    if names := [name for name, row in rows.items() if row.round_trips is False and not row.missing]:
        text = (
            f"Decoding does not give back the exact text in {listed(names)}. A normalizer, a prefix space, dropped "
            "whitespace or a wrong decoder does that; `pairsmith check` says which."
        )
        yield Remark("round_trip", "warning", text, names)


def _ceilings(rows: dict[str, Row], keep_marks: str) -> Iterator[Remark]:
    reached, capped, full = [], [], []
    for name, row in rows.items():
        ceiling, better = row.ceiling_chars_per_token, row.multilingual_ceiling_chars_per_token or 0
        if not ceiling or not row.chars_per_token or row.lossy:
            continue
        at_ceiling = row.chars_per_token >= _AT_CEILING * ceiling
        if better > _MUCH_HIGHER * ceiling and at_ceiling:
            reached.append(name)
        elif better > _MUCH_HIGHER * ceiling:
            capped.append(name)
        elif at_ceiling and name not in SAMPLES:
            full.append(name)
    for name in reached[:3]:
        text = f"{label(name)} is at this pattern's ceiling; {_raises(rows[name], keep_marks)}."
        yield Remark("ceiling", "warning", text, [name])
    if names := sorted(reached[3:] + capped, key=lambda name: rows[name].ceiling_chars_per_token or 0):
        text = (
            f"This pattern cuts the words of {listed(names)} at their vowel signs, which sets a ceiling that no "
            f"vocabulary can pass. For {label(names[0])}, {_raises(rows[names[0]], keep_marks)}."
        )
        yield Remark("marks", "warning", text, names)
    if full:
        text = (
            f"In {listed(full)}, nearly every piece is one token already, so more vocabulary gains little there. "
            "`--superwords` lets tokens span spaces."
        )
        yield Remark("saturated", "note", text, full)


def _raises(row: Row, keep_marks: str) -> str:
    before, after = row.ceiling_chars_per_token, row.multilingual_ceiling_chars_per_token
    return f"`{keep_marks}` raises it from {before:.1f} to {after:.1f} characters a token"


def _unless_used(result: Result, option: str, advice: str) -> str:
    return "" if (result.config or {}).get(option) else advice


def _costs(result: Result) -> Iterator[Remark]:
    costs = {
        name: row.tokens_relative_to_english or 0 for name, row in result.rows.items() if not result.misleads(name)
    }
    if names := sorted((name for name in costs if costs[name] >= _COSTLY), key=lambda name: -costs[name]):
        verb = "takes" if len(names) == 2 else "take"
        others = f"; {listed(names[1:])} {verb} twice or more" if len(names) > 1 else ""
        advice = "Train on more such text"
        if result.algorithm in ("BPE", "WordPiece"):
            advice += _unless_used(result, "fair", ", or with `--fair`")
        advice += "; `pairsmith extend` adds tokens to an existing tokenizer"
        text = (
            f"{label(names[0])} takes {costs[names[0]]:.1f} times the tokens of English for the same sentences"
            f"{others}. {advice}."
        )
        yield Remark("cost", "warning", text, names)


def _partial_characters(result: Result) -> Iterator[Remark]:
    shares = {name: row.partial_character_ratio or 0 for name, row in result.rows.items() if name not in SAMPLES}
    if names := sorted((name for name in shares if shares[name] >= _MANY_PARTS), key=lambda name: -shares[name]):
        others = f", and so are a tenth or more in {listed(names[1:])}" if names[1:] else ""
        option = ", and `--whole-characters` keeps merges from straddling two characters"
        if (result.config or {}).get("preset") in ("characters", "sentencepiece"):  # their parts are fallback bytes
            option = ""
        text = (
            f"{shares[names[0]]:.0%} of the tokens in {label(names[0])} are parts of characters{others}. More text "
            f"of that kind helps{_unless_used(result, 'whole_characters', option)}."
        )
        yield Remark("partial_characters", "warning", text, names)


def _length_limit(result: Result) -> Iterator[Remark]:
    longest = max(result.overall.tokens_by_length, default=0) if result.overall else result.max_token_length_chars
    wide = [name for name, row in result.rows.items() if _has_words_of_wide_letters(row)]
    limit = (result.config or {}).get("max_token_length")
    if wide and isinstance(limit, int) and limit - 1 <= longest <= 24:
        text = (
            f"No token is longer than {longest} bytes, which is {longest // 3} characters of {listed(wide)}. "
            "`--max-token-length 64` lets their words be whole."
        )
        yield Remark("length_limit", "note", text, wide)


def _has_words_of_wide_letters(row: Row) -> bool:
    """Whether its letters take three bytes each, and it puts spaces between words."""
    return row.bytes > 2.4 * row.chars and row.chars < UNSPACED_CHARS_PER_WORD * row.words


def _numbers_and_code(overall: Overall) -> Iterator[Remark]:
    if overall.digits.grouping == "irregular":
        text = (
            f"Numbers are cut by no fixed rule ({overall.digits.consistency:.0%} in the commonest way for their "
            "length), which makes arithmetic harder to learn. `--single-digit` gives each digit its own token."
        )
        yield Remark("digits", "note", text)
    if overall.python.tokens_per_indent > 2:
        text = (
            f"An indent in Python takes {overall.python.tokens_per_indent:.1f} tokens. Put source code in the corpus, "
            "as whole files and not with `--lines`."
        )
        yield Remark("indents", "note", text)


def _room(result: Result) -> Iterator[Remark]:
    wanted = (result.config or {}).get("vocab_size")
    if isinstance(wanted, int) and result.vocab_size < wanted:
        text = (
            f"The vocabulary has {result.vocab_size:,} of the {wanted:,} tokens asked for. Give it more text, or a "
            "lower `--min-frequency`."
        )
        yield Remark("short_vocabulary", "warning", text)


def _earlier_report(result: Result) -> Iterator[Remark]:
    """For a report that has only the eight fields of each row."""
    sizes = [row.chars for row in result.rows.values()]
    if max(sizes) < 1000:
        text = (
            f"The rows rest on {min(sizes)} to {max(sizes)} characters each, too few to choose a tokenizer by. "
            "`pairsmith eval` on the tokenizer itself gives fairness, ceilings and intervals."
        )
        yield Remark("small_suite", "warning", text)
    preset = (result.config or {}).get("preset")
    names = sorted(result.rows.keys() & {"hi", "bn"})
    if names and preset in ("llama3", "gpt2", "cl100k", "qwen2"):
        text = (
            f"The {preset} pattern cuts the words of {listed(names)} at their vowel signs, which the share of short "
            "tokens does not show. `--preset multilingual` keeps them whole."
        )
        yield Remark("marks", "warning", text, names)
