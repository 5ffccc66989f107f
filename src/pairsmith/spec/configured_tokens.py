"""The added tokens that the side files list or name, as transformers 5 adds them to those of tokenizer.json."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.spec import components as parts
from pairsmith.spec import side_files
from pairsmith.spec.classes import TokenizerClass
from pairsmith.spec.model import Spec
from pairsmith.spec.side_files import SideFiles

_ROLES_IN_ORDER = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
"""The order in which transformers numbers the tokens that no file lists."""
_ROLE_SINCE_5 = {"GemmaTokenizer": "mask_token", "GPTNeoXTokenizer": "pad_token"}


def with_listed_tokens(spec: Spec, files: SideFiles, kind: TokenizerClass | None) -> Spec:
    """The list in tokenizer_config.json overrules the flags in tokenizer.json, which overrules added_tokens.json."""
    stored = {token.content for token in spec.added_tokens}
    listed = {token.content: token for token in files.listed if token.content}
    if files.is_older:
        taken = {token.id for token in spec.added_tokens}
        listed = {text: token for text, token in listed.items() if text not in stored and token.id not in taken}

    def as_listed(old: parts.AddedToken) -> parts.AddedToken:
        new = listed.get(old.content, old)
        stays_special = old.special and kind is None  # a class starts afresh; the plain one can only add
        return replace(new, id=old.id, special=new.special or stays_special)

    more = [token for text, token in listed.items() if text not in stored]
    return replace(spec, added_tokens=(*map(as_listed, spec.added_tokens), *more))


def with_named_tokens(spec: Spec, kind: TokenizerClass | None) -> Spec:
    """A token with a role is special. One that the configuration names and nothing lists is added, as special."""
    have_roles, named = set(map(side_files.text_of, _role_entries(spec.config))), _named_tokens(spec.config)
    known = {token.content for token in spec.added_tokens}
    new = {text: token for text, token in named.items() if text not in known}
    numbered = replace(spec, added_tokens=(*spec.added_tokens, *new.values())).added
    tokens = (*spec.added_tokens, *(token for token in numbered if token.content in new))

    def flagged(token: parts.AddedToken) -> parts.AddedToken:
        if kind and kind.resets_flags and token.content in named:
            return parts.AddedToken(token.id, token.content, special=True)
        return replace(token, special=True) if token.content in have_roles else token

    return replace(spec, added_tokens=tuple(map(flagged, tokens)))


def _role_entries(config: dict[str, Any]) -> list[Any]:
    return [*map(config.get, _ROLES_IN_ORDER), *side_files.own_role_entries(config)]


def _named_tokens(config: dict[str, Any]) -> dict[str, parts.AddedToken]:
    """By their texts. Their ids are yet to be found."""
    entries = filter(side_files.text_of, (*_role_entries(config), *side_files.extra_entries(config)))
    return {token.content: token for token in map(_named_token, entries)}


def _named_token(entry: Any) -> parts.AddedToken:
    if isinstance(entry, str):
        return parts.AddedToken(0, entry, special=True)
    try:
        return replace(side_files.token_of(entry, 0), special=True)
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"the configuration of the token {entry['content']!r} is malformed: {error}") from None


def disputes(listed: Spec, named: Spec, files: SideFiles, kind: TokenizerClass | None) -> Iterator[str]:
    """Where transformers 4.57 has other added tokens. `listed` and `named` are the spec before and after the roles."""
    before = {token.content: token for token in listed.added}
    after = {token.content: token for token in named.added}
    stated = _named_tokens(named.config) | before
    extras = set(map(side_files.text_of, side_files.extra_entries(named.config)))
    own_roles = set(map(side_files.text_of, side_files.own_role_entries(named.config)))
    known_in_5 = {*(token.content for token in files.listed), *named.roles.values(), *extras, *own_roles}
    for text, token in after.items():
        if text in extras and not token.special:
            yield f"only 4.57 takes {text!r} for special, which the configuration both names and lists as not special"
        elif text in own_roles and not (text in before and before[text].special):
            yield f"only 5 makes {text!r} a special token, since no file lists it as one"
        elif kind and not files.is_older and text not in known_in_5:
            yield f"5 loses the added token {text!r}, which only tokenizer.json lists"
        elif kind and kind.resets_flags and token != replace(stated[text], id=token.id, special=token.special):
            yield f"only 4.57 keeps the flags of {text!r}"
    if kind and (role := _ROLE_SINCE_5.get(kind.name)) and role not in files.config:
        yield f"only 5 gives {kind.name} the {role} {kind.roles[role]!r}"
    mask = named.roles.get("mask_token")
    is_like_roberta = kind is not None and kind.roles.get("mask_token") == "<mask>" and "cls_token" in kind.roles
    has_no_flags = mask not in before or (files.is_older and any(token.content == mask for token in files.listed))
    if is_like_roberta and mask and not after[mask].lstrip and (has_no_flags or "mask_token" not in files.config):
        yield f"only 4.57 lets {mask!r} swallow the space before it"
