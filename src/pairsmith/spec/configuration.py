"""What the side files make of a tokenizer in transformers 5: its roles, added tokens, template and prefix space.

The normalizer, the pattern and the model stay those of tokenizer.json, with which the model was trained, even where
the class would build others.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.spec import classes, side_files
from pairsmith.spec import components as parts
from pairsmith.spec.classes import TokenizerClass
from pairsmith.spec.model import Folder, Spec
from pairsmith.spec.side_files import SideFiles
from pairsmith.spec.template import template_of

_ROLES_IN_ORDER = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
"""The order in which transformers numbers the tokens that no file lists."""
_ROLE_SINCE_5 = {"GemmaTokenizer": "mask_token", "GPTNeoXTokenizer": "pad_token"}


def apply(spec: Spec, files: SideFiles, *, has_template: bool = True) -> Spec:
    """The spec as its folder configures it. `has_template` is False for a format that cannot store one."""
    name = files.tokenizer_class
    if spec.byte_level and name in ("LlamaTokenizer", "LlamaTokenizerFast"):
        name = classes.PLAIN  # transformers corrects this one
    kind = classes.named(name)
    spec = replace(spec, config=_implied(kind, spec) | spec.config | files.config)
    listed = _with_listed_tokens(spec, files, kind)
    spec = _with_named_tokens(listed, kind)
    new_tokens = spec.added_tokens[len(listed.added_tokens) :]
    unlisted = [token.content for token in new_tokens if token.content not in spec.model.vocab]
    disputes = [*files.disputes, *_token_disputes(listed, spec, files, kind)]
    if kind:
        spec = _with_prefix_space(spec, kind)
        built = classes.post_processor_of(kind, spec)
        if built and template_of(built) != template_of(spec.post_processor):
            spec = replace(spec, post_processor=built)
            if has_template:
                disputes.append(f"in 5, {name} builds another template than the one in tokenizer.json")
        spec = _with_offset_settings(spec)
    is_listing = not files.is_older or bool(files.listed)
    return replace(spec, folder=Folder(name, is_listing, tuple(unlisted), tuple(disputes), files.companions))


def _implied(kind: TokenizerClass | None, spec: Spec) -> dict[str, Any]:
    if kind is None:
        return {}
    pads_left = kind.padding_side == "left" and spec.padding is None
    return kind.roles | ({"padding_side": "left"} if pads_left else {})


def _with_listed_tokens(spec: Spec, files: SideFiles, kind: TokenizerClass | None) -> Spec:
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


def _with_named_tokens(spec: Spec, kind: TokenizerClass | None) -> Spec:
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


def _token_disputes(listed: Spec, named: Spec, files: SideFiles, kind: TokenizerClass | None) -> Iterator[str]:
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


def _with_prefix_space(spec: Spec, kind: TokenizerClass) -> Spec:
    """Where the file and the class split alike, both versions let the configuration say whether a space leads."""
    ours, theirs = spec.pre_tokenizer, kind.steps_for(spec.config).pre_tokenizer
    if isinstance(ours, parts.ByteLevel) and isinstance(theirs, parts.ByteLevel):
        return replace(spec, pre_tokenizer=replace(ours, add_prefix_space=theirs.add_prefix_space))
    return spec


def _with_offset_settings(spec: Spec) -> Spec:
    if not isinstance(spec.post_processor, parts.RobertaProcessing):
        return spec
    stated = {key: spec.config.get(key) for key in ("add_prefix_space", "trim_offsets")}
    settings = {key: value for key, value in stated.items() if isinstance(value, bool)}
    return replace(spec, post_processor=replace(spec.post_processor, **settings))
