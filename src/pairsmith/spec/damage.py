"""The faults that are quick to see, and that whoever loads a file should hear of."""

from pairsmith.spec.components import AddedToken
from pairsmith.spec.model import Spec


def renumbered(spec: Spec) -> list[tuple[AddedToken, int]]:
    """Each added token whose declared id is not the one that it gets, with the one that it gets."""
    given = {token.content: token.id for token in spec.added}
    return [
        (token, given[token.content]) for token in spec.added_tokens if given.get(token.content, token.id) != token.id
    ]


def textless_ids(spec: Spec) -> list[int]:
    entries = [*spec.shadowed, *((token.content, token.id) for token in spec.added_tokens)]
    return sorted({id_ for text, id_ in [*entries, ("", spec.model.vocab.get("", -1))] if not text and id_ >= 0})


def damage_of(spec: Spec) -> list[str]:
    found = []
    if len(empty := textless_ids(spec)) > 1:  # Whisper has one on purpose
        found.append(f"the text of {len(empty)} tokens is lost (ids {', '.join(map(str, empty[:8]))})")
    if repeated := [text for text, _ in spec.shadowed if text]:
        found.append(f"{len(repeated)} tokens, such as {repeated[0]!r}, are listed twice, and the later id counts")
    if moved := renumbered(spec):
        token, id_ = moved[0]
        more = f", and {len(moved) - 1} more move too" if len(moved) > 1 else ""
        found.append(
            f"the added token {token.content!r} is declared as id {token.id} but gets {id_}, as in `tokenizers`{more}"
        )
    return found
