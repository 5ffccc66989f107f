"""Whether the ids that a post-processor adds are those of its tokens."""

from pairsmith.errors import TokenizerFileError
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of


def template_tokens(spec: Spec) -> list[tuple[str, int]]:
    """The text and id of each token that the post-processor adds. A malformed one adds none."""
    try:
        single, pair = template_of(spec.post_processor)
    except TokenizerFileError:  # reported when the engine is built
        return []
    return list(dict.fromkeys((item.token, item.id) for item in single + pair if item.sequence is None))


def wrong_template_tokens(spec: Spec) -> list[tuple[str, int]]:
    return [(text, id_) for text, id_ in template_tokens(spec) if _is_wrong(spec, text, id_)]


def _is_wrong(spec: Spec, text: str, id_: int) -> bool:
    """Only ids count, so a label that is no token at all is harmless on an id that exists."""
    if text and text in spec.ids:
        return spec.ids[text] != id_
    return id_ >= len(spec.tokens) or spec.tokens[id_] is None
