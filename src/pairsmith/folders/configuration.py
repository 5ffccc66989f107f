"""What the side files make of a tokenizer in transformers 5: its roles, added tokens, template and prefix space.

The normalizer, the pattern and the model stay those of tokenizer.json, with which the model was trained, even where
the class would build others.
"""

from typing import Any

from msgspec.structs import replace

from pairsmith.folders import classes, configured_tokens
from pairsmith.folders.classes import TokenizerClass
from pairsmith.folders.side_files import SideFiles
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Folder, Spec
from pairsmith.spec.template import surrounding, template_of


def apply_if_any(spec: Spec, files: SideFiles) -> Spec:
    """Like `apply`, but a file with no settings and nothing beside it stays just as it is."""
    return apply(spec, files) if spec.config or files != SideFiles() else spec


def apply(spec: Spec, files: SideFiles, *, has_template: bool = True) -> Spec:
    """The spec as its folder configures it. `has_template` is False for a format that cannot store one."""
    name = files.tokenizer_class
    if spec.byte_level and name in ("LlamaTokenizer", "LlamaTokenizerFast"):
        name = classes.PLAIN  # transformers corrects this one
    kind = classes.named(name)
    spec = replace(spec, config=_implied(kind, spec) | spec.config | files.config)

    listed = configured_tokens.with_listed_tokens(spec, files, kind)
    spec = configured_tokens.with_named_tokens(listed, kind)
    only_named = spec.added_tokens[len(listed.added_tokens) :]
    unlisted = tuple(token.content for token in only_named if token.content not in spec.model.vocab)
    disputes = [*files.disputes, *configured_tokens.disputes(listed, spec, files, kind)]

    if kind:
        spec = _with_prefix_space(spec, kind)
        built = classes.post_processor_of(kind, spec)
        if built and template_of(built) != template_of(spec.post_processor):
            spec = replace(spec, post_processor=built)
            if has_template:
                disputes.append(f"in 5, {name} builds another template than the one in tokenizer.json")
        spec = _with_offset_settings(spec)
    folder = Folder(
        tokenizer_class=name,
        lists_tokens=not files.is_older or bool(files.listed),
        unlisted=unlisted,
        disputes=tuple(disputes),
        companions=files.companions,
        loaded_model=spec.model if classes.sentencepiece_file(spec.config.get("tokenizer_class")) else None,
    )
    return replace(spec, folder=folder)


def configured_template(spec: Spec, *, adds_bos: bool = False) -> parts.PostProcessor | None:
    """By `add_bos_token` and `add_eos_token`, which count only where there is no tokenizer.json."""

    def wanted(role: str, default: bool) -> list[tuple[str, int]]:
        text = spec.roles.get(role)
        return [(text, spec.ids[text])] if text and spec.config.get(f"add_{role}", default) else []

    before, after = wanted("bos_token", adds_bos), wanted("eos_token", False)
    return surrounding(before, after) if before or after else None


def _implied(kind: TokenizerClass | None, spec: Spec) -> dict[str, Any]:
    """The settings that the class has unless the configuration states others."""
    if kind is None:
        return {}
    implied = dict(kind.roles)
    if kind.padding_side == "left" and spec.padding is None:
        implied["padding_side"] = "left"
    return implied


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
