"""Keeping only some tokens, with ids from 0 and no gaps, wherever a tokenizer names an id."""

from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.spec import components as parts
from pairsmith.spec.model import Spec


def keeping_only(spec: Spec, kept: set[str]) -> Spec:
    """Tokens keep their order."""
    new_ids = {token: id_ for id_, token in enumerate(sorted(kept, key=spec.ids.__getitem__))}
    id_map = {spec.ids[token]: id_ for token, id_ in new_ids.items()}
    vocab = {token: id_ for token, id_ in new_ids.items() if token in spec.model.vocab}
    if max(vocab.values(), default=-1) >= len(vocab):  # an added token lies among them, and only an entry can pin it
        vocab = new_ids
    merges = [(left, right) for left, right in spec.model.merges if left + right in kept and {left, right} <= kept]
    try:
        processor = spec.post_processor and _processor(spec.post_processor, id_map)
        padding = spec.padding and replace(spec.padding, pad_id=id_map[spec.padding.pad_id])
    except KeyError as error:
        raise TokenizerFileError(
            f"the template or the padding names the id {error}, which no token has; `pairsmith check` explains"
        ) from None
    return replace(
        spec,
        model=replace(spec.model, vocab=vocab, merges=merges),
        added_tokens=tuple(replace(token, id=id_map[token.id]) for token in spec.added),
        post_processor=processor,
        padding=padding,
        shadowed=(),
    )


def _processor(part: parts.PostProcessor, id_map: dict[int, int]) -> parts.PostProcessor:
    match part:
        case parts.ProcessorSequence():
            return replace(part, members=tuple(_processor(member, id_map) for member in part.members))
        case parts.RobertaProcessing(sep=sep, cls=cls) | parts.BertProcessing(sep=sep, cls=cls):
            return replace(part, sep=(sep[0], id_map[sep[1]]), cls=(cls[0], id_map[cls[1]]))
        case parts.TemplateProcessing(special_tokens=table):
            moved = {name: replace(entry, ids=tuple(id_map[id_] for id_ in entry.ids)) for name, entry in table.items()}
            return replace(part, special_tokens=moved)
    return part
