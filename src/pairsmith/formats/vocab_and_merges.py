"""A vocabulary that comes without a pipeline, as in GPT-2's vocab.json with merges.txt."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pairsmith import json_file
from pairsmith.errors import TokenizerFileError
from pairsmith.folders import classes, configuration
from pairsmith.folders.side_files import SideFiles
from pairsmith.formats import tokenizer_json
from pairsmith.patterns import well_known
from pairsmith.spec.components import AddedToken, ByteLevel
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import MAX_TOKENS, Spec
from pairsmith.spec.template import surrounding, template_of

_BRACKETED = re.compile(r"<.+>|\[.+\]")
_LONGEST_SPLIT = 256


def read_vocab_and_merges(
    data: bytes,
    path: Path,
    merges_path: Path,
    pattern: str | None,
    special_tokens: Mapping[str, int],
    files: SideFiles,
) -> Spec:
    """What the two files leave open comes from the side files, or is as in GPT-2 or RoBERTa."""
    try:
        vocab, shadowed = tokenizer_json.read_vocab(json_file.parse(data, msgspec.Raw, path))
    except msgspec.ValidationError as error:
        raise TokenizerFileError(f"{path}: {str(error).replace('.model.vocab', '')}") from None
    if "Ġ" not in vocab or "a</w>" in vocab:
        raise TokenizerFileError(
            f"{path} is not a plain byte-level vocabulary, and does not say how to split. Load its tokenizer.json"
        )
    model = BPE(vocab=vocab, merges=_read_merges(merges_path))
    added = {}
    if not classes.named(files.tokenizer_class):
        files = _with_class_of_vocabulary(files, vocab)
        guessed = _bracketed_tokens(model) if files.is_older else []
        is_roberta = classes.named(files.tokenizer_class) is not None  # whose roles name the others
        added = {token.content: token for token in guessed if token.lstrip or not is_roberta}
    added |= {text: AddedToken(id_, text, special=True) for text, id_ in special_tokens.items()}
    spec = assemble(model, list(added.values()), pattern or well_known.GPT2, path)
    spec = replace(spec, shadowed=shadowed, config=files.config)

    kind = classes.named(files.tokenizer_class)
    if kind and not pattern and (built := classes.with_steps_of(kind, spec)).byte_level:
        spec = built
    elif not pattern:
        spec = replace(spec, pre_tokenizer=ByteLevel(add_prefix_space=files.config.get("add_prefix_space") is True))
    spec = configuration.apply(spec, files, has_template=False)
    if template_of(spec.post_processor) == template_of(None):
        spec = _with_configured_template(spec)
    return replace(spec, folder=replace(spec.folder, missing_merges=_missing_merges(spec)))


def _bracketed_tokens(model: BPE) -> list[AddedToken]:
    """Where no class says which tokens are special, they are the entries in brackets that no merge makes."""
    made = {left + right for left, right in model.merges}
    entries = [(text, id_) for text, id_ in model.vocab.items() if text not in made and _BRACKETED.fullmatch(text)]
    return [AddedToken(id_, text, special=True, lstrip=text == "<mask>") for text, id_ in entries]


def _with_class_of_vocabulary(files: SideFiles, vocab: dict[str, int]) -> SideFiles:
    if [vocab.get(token) for token in ("<s>", "<pad>", "</s>")] != [0, 1, 2]:
        return files
    absent = {role: None for role in ("unk_token", "mask_token") if f"<{role.removesuffix('_token')}>" not in vocab}
    name = "RobertaTokenizer"
    return replace(files, tokenizer_class=name, config=absent | files.config | {"tokenizer_class": name})


def _with_configured_template(spec: Spec) -> Spec:
    """`add_bos_token` and `add_eos_token` count only where there is no tokenizer.json."""
    wanted = {role: text for role, text in spec.roles.items() if text and spec.config.get(f"add_{role}")}
    before = [(wanted["bos_token"], spec.ids[wanted["bos_token"]])] if "bos_token" in wanted else []
    after = [(wanted["eos_token"], spec.ids[wanted["eos_token"]])] if "eos_token" in wanted else []
    if not before and not after:
        return spec
    disputes = (*spec.folder.disputes, "with a vocab.json, 4.57 may ignore add_bos_token and add_eos_token")
    return replace(spec, post_processor=surrounding(before, after), folder=replace(spec.folder, disputes=disputes))


def _missing_merges(spec: Spec) -> int:
    """How many entries no merge makes, although two others spell them. A few were added by hand, and do not count."""
    vocab = spec.model.vocab
    explained = {left + right for left, right in spec.bpe.merges} | {token.content for token in spec.added}
    unmade = (text for text in vocab if text not in explained and len(text) <= _LONGEST_SPLIT)
    count = sum(any(text[:cut] in vocab and text[cut:] in vocab for cut in range(1, len(text))) for text in unmade)
    return count if count > max(8, len(vocab) // 200) else 0


def _read_merges(path: Path) -> list[tuple[str, str]]:
    try:
        lines = (line.decode().strip(" \t") for line in json_file.read_bytes(path).splitlines())
        return tokenizer_json.split_merges([line for line in lines if line])
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        raise TokenizerFileError(f"{path}: {error}") from None


def assemble(model: BPE, added: list[AddedToken], pattern: str, path: Path) -> Spec:
    """A byte-level tokenizer in which each added token has the id that it declares."""
    taken = {id_: text for text, id_ in model.vocab.items()} if added else {}
    for token in added:
        clash = taken.setdefault(token.id, token.content) != token.content
        if clash or model.vocab.get(token.content, token.id) != token.id or not 0 <= token.id < MAX_TOKENS:
            raise TokenizerFileError(
                f"{path}: {token.content!r} cannot have id {token.id}: it is taken or out of range"
            )
    # In the vocabulary, an added token keeps its id even after a gap.
    vocab = model.vocab | {token.content: token.id for token in added}
    return Spec(
        model=replace(model, vocab=vocab),
        added_tokens=tuple(sorted(added, key=lambda token: token.id)),
        pre_tokenizer=well_known.byte_level_pre_tokenizer(pattern),
        decoder=ByteLevel(),
    )
