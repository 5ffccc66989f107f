"""A rank file for tiktoken, with its pattern and special tokens in a file beside it.

tiktoken has no list of merges. It looks a piece up whole, and failing that joins whichever two neighbours spell the
token with the lowest id. That gives the ids of a list of merges if the list makes tokens in the order of their ids
and makes every token of its own text: two neighbours that spell a token are then that token's merge.
"""

import base64
import importlib
import importlib.util
import json
from itertools import pairwise
from pathlib import Path

from pairsmith.exports import fit
from pairsmith.exports.fit import Draft, ExportError
from pairsmith.formats import tiktoken as rank_files
from pairsmith.models.bpe import faults
from pairsmith.output import is_empty, not_ours
from pairsmith.own_files import FileKind, kind_of_file
from pairsmith.patterns import dialects, syntax, tree, unicode, well_known
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted, some

RUNTIME = "tiktoken"
_DIGITS_THEN_GPT2 = well_known.GPT2.replace(r" ?\p{N}+", r"\p{N}").replace(r"(?!\S)", r"(?![^\s\p{N}])")


def draft(spec: Spec, name: str) -> Draft:
    pattern = _pattern(fit.splits_of(spec))
    unmade, added = faults.unmerged(spec.bpe), {token.content: token.id for token in spec.added}
    _require_order_of_ids(spec, unmade)
    result = Draft(differences=fit.pipeline_differences(spec) + fit.missing_byte_differences(spec))
    result.differences += fit.flag_differences(spec) + _added_differences(spec)
    left_out = unmade.keys() & added.keys() if spec.bpe.ignore_merges else unmade.keys()
    if pairs := [repr(text) for text, count in unmade.items() if count == 2 and text not in left_out]:
        result.differences.append(f"it joins two neighbours into {some(pairs)}, for which there is no merge")
    if unreachable := left_out - {"", *added}:
        result.notes.append(
            f"left out {counted(len(unreachable), 'token')} that no text gives; tiktoken cannot decode them"
        )
    before, after = fit.template_ids(spec)
    if before or after:
        result.notes.append(f"tiktoken has no template: put {before} before and {after} after each text yourself")
    spellings = ((alphabet.to_bytes(text), id_) for text, id_ in spec.model.vocab.items() if text not in left_out)
    result.files = rank_files.write({data: id_ for data, id_ in spellings if data is not None}, pattern, added, name)
    return result


def _pattern(splits: tuple[str, ...]) -> str:
    if splits == (r"\p{N}", well_known.GPT2):
        return _DIGITS_THEN_GPT2
    if len(splits) > 1:
        raise ExportError(f"it splits by one pattern, and this tokenizer by {len(splits)} in a row")
    source = splits[0] if splits else r"[\s\S]+"
    pattern, root = dialects.to_fancy_regex(source), syntax.parse(source)
    if pattern is None:
        raise ExportError(f"it reads the pattern differently: {'; '.join(dialects.disputes(source))}")
    if tree.can_be_empty(root):
        raise ExportError("it fails where a pattern matches the empty text, as this one can")
    if unicode.union(_sure_starts(root), unicode.named("Cs")) == unicode.union(unicode.ANY, unicode.named("Cs")):
        return pattern
    if _has_backreference(root):
        raise ExportError("it drops text that the pattern does not match")
    return rf"(?:{pattern})|(?:(?!{pattern})[\s\S])+"  # tiktoken drops what no alternative matches


def _sure_starts(node: tree.Node) -> unicode.CharSet:
    """Characters at which the pattern matches, whatever follows them. There may be more."""
    match node:
        case tree.Chars(chars):
            return chars
        case tree.Choice(options):
            return unicode.union(*map(_sure_starts, options))
        case tree.Repeat(body, 0 | 1) | tree.Capture(body) | tree.Atomic(body):
            return _sure_starts(body)
        case tree.Row((first, *rest)) if all(map(_is_optional, rest)):
            return _sure_starts(first)
        case tree.Row((tree.Repeat(low=0), *rest)):
            return _sure_starts(tree.Row(tuple(rest)))
        case tree.Row((tree.Atomic(tree.Repeat(tree.Chars(taken), 0)), *rest)):
            return unicode.intersection(unicode.complement(taken), _sure_starts(tree.Row(tuple(rest))))
    return ()


def _is_optional(node: tree.Node) -> bool:
    return _is_optional(node.body) if isinstance(node, tree.Atomic) else isinstance(node, tree.Repeat) and not node.low


def _has_backreference(node: tree.Node) -> bool:
    return isinstance(node, tree.Backreference) or any(map(_has_backreference, tree.children(node)))


def _require_order_of_ids(spec: Spec, unmade: dict[str, int]) -> None:
    made = (left + right for left, right in faults.effective_merges(spec.bpe))
    vocab = spec.model.vocab
    for first, second in pairwise(token for token in made if token not in unmade):
        if vocab[first] > vocab[second]:
            raise ExportError(
                f"it merges in the order of the ids, and here {first!r} ({vocab[first]}) is merged before "
                f"{second!r} ({vocab[second]})"
            )


def _added_differences(spec: Spec) -> list[str]:
    found = []
    if plain := [repr(token.content) for token in spec.added if not token.special]:
        found.append(f"it matches added tokens only when asked to, and {some(plain)} always match")
    texts = sorted(token.content for token in spec.added)
    if starts := [repr(short) for short, long in pairwise(texts) if long.startswith(short)]:
        found.append(f"it does not prefer the longer of two added tokens, and others start with {some(starts)}")
    return found


def require_no_foreign_files(path: Path) -> None:
    """Anyone's rank file looks like ours, but has none of our settings beside it."""
    settings = path.with_name(rank_files.settings_name(path.name))
    if path.is_file() and not is_empty(path) and kind_of_file(settings) is not FileKind.RANK_SETTINGS:
        raise not_ours(path, "an export")


def ids_in_runtime(path: Path, texts: list[str]) -> list[list[int]] | None:
    """With special tokens matched. None if tiktoken is not installed."""
    if not importlib.util.find_spec("tiktoken"):
        return None
    settings = json.loads(path.with_name(rank_files.settings_name(path.name)).read_bytes())
    del settings["version"]
    # Its own loader keeps a copy of each file by name, and would give that back after the file has changed.
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}
    try:
        encoding = importlib.import_module("tiktoken").Encoding(path.stem, mergeable_ranks=ranks, **settings)
        return [encoding.encode(text, allowed_special="all") for text in texts]
    except ValueError as error:
        raise ExportError(f"tiktoken failed: {error}") from None
