"""What every target asks of a tokenizer, and the record of how well one fits."""

from dataclasses import dataclass, field

from pairsmith.errors import PairsmithError
from pairsmith.models.bpe import faults
from pairsmith.patterns import well_known
from pairsmith.spec import alphabet, coverage
from pairsmith.spec import components as parts
from pairsmith.spec.numbering import wrong_template_tokens
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of
from pairsmith.wording import counted, some


class ExportError(PairsmithError):
    """The target cannot give the tokenizer's ids."""


@dataclass
class Draft:
    """An export that is not yet written."""

    files: dict[str, bytes] = field(default_factory=dict)
    differences: list[str] = field(default_factory=list)
    """Why the target would give other ids for some texts."""
    notes: list[str] = field(default_factory=list)
    """What is left to whoever calls the target."""
    pattern_name: str | None = None
    """Where the target knows patterns by name."""


def splits_of(spec: Spec) -> tuple[str, ...]:
    """The patterns that a byte-level tokenizer splits by, one after the other, whichever way the file spells them."""
    if not spec.byte_level:
        raise ExportError("the tokenizer is not byte-level")
    found: list[str] = []
    mapped = False
    for step in parts.flatten(spec.pre_tokenizer):
        match step:
            case parts.ByteLevel() if not mapped:
                found += [well_known.GPT2] * step.use_regex
                mapped = True
            case parts.Metaspace(" ", "always", False) if not found and not mapped:
                pass  # a prefix space
            case parts.Digits() if not mapped:
                found.append(r"\p{N}" if step.individual_digits else r"\p{N}+")
            case parts.Split(parts.Pattern(regex=str(regex)), "Isolated") if not mapped:
                found.append(regex)
            case parts.Split(parts.Pattern(regex=str(regex)), "Removed", True) if regex in well_known.NAMED.values():
                found.append(regex)  # these match all text, so nothing is removed
            case _:
                raise ExportError(f"it has nothing like the pre-tokenizer's {type(step).__name__} step")
    return tuple(found)


def pipeline_differences(spec: Spec, *, prefix_space: bool = False) -> list[str]:
    """`prefix_space`: the target can add one."""
    found = []
    if steps := parts.flatten(spec.normalizer):
        found.append(f"it does not normalize text, and this tokenizer does ({some(type(s).__name__ for s in steps)})")
    if spec.prefix_space and not prefix_space:
        found.append("it puts no space before a text, and this tokenizer does")
    return found


def require_plain_model(spec: Spec) -> None:
    if spec.model.continuing_subword_prefix or spec.model.end_of_word_suffix:
        raise ExportError("it has no subword prefix or word suffix")
    if any(spec.tokens[id_] != text for text, id_ in spec.ids.items()) or spec.shadowed:
        raise ExportError("the tokenizer lists an id or a text twice. See `pairsmith check`")
    if wrong_template_tokens(spec):
        raise ExportError("the tokenizer's template has wrong ids. See `pairsmith check`")


def missing_byte_differences(spec: Spec) -> list[str]:
    count = len(set(coverage.missing_bytes(spec).values()) - alphabet.NEVER_IN_UTF8)
    lacks = f"it drops or fails on the {counted(count, 'byte')} with no token, which `pairsmith check --fix` adds"
    return [lacks] if count else []


def flag_differences(spec: Spec) -> list[str]:
    flagged = [repr(token.content) for token in spec.added if token.lstrip or token.rstrip or token.single_word]
    return [f"it has no lstrip, rstrip or single_word, which {some(flagged)} use"] if flagged else []


def template_ids(spec: Spec) -> tuple[list[int], list[int]]:
    """The ids that go before and after a text."""
    items = template_of(spec.post_processor).single
    at = next(at for at, item in enumerate(items) if item.sequence is not None)
    return [item.id for item in items[:at]], [item.id for item in items[at + 1 :]]


def template_differences(spec: Spec) -> list[str]:
    if max(map(len, template_ids(spec))) > 1:
        return ["it puts at most one token before a text and one after it, and the template has more"]
    return []


def merge_lines(spec: Spec) -> list[str]:
    """The merges that can apply, as "left right"."""
    pairs = faults.effective_merges(spec.bpe)
    return [f"{left} {right}" for left, right in pairs if left and right and alphabet.to_bytes(left + right)]
