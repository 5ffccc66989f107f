"""Keeping only some tokens, with ids from 0 and no gaps, wherever a tokenizer names an id."""

from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import with_tokens


def keeping_only(spec: Spec, kept: set[str]) -> Spec:
    """Tokens keep their order."""
    new_ids = {token: id_ for id_, token in enumerate(sorted(kept, key=spec.ids.__getitem__))}
    id_map = {spec.ids[token]: id_ for token, id_ in new_ids.items()}
    vocab = {token: id_ for token, id_ in new_ids.items() if token in spec.model.vocab}
    if max(vocab.values(), default=-1) >= len(vocab):  # an added token lies among them, and only an entry can pin it
        vocab = new_ids
    merges = [(left, right) for left, right in spec.bpe.merges if left + right in kept and {left, right} <= kept]
    try:
        processor = spec.post_processor and with_tokens(spec.post_processor, lambda text, id_: (text, id_map[id_]))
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
