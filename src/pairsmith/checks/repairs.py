"""Repairing a spec. No token that has an id of its own loses it, unless the user asks for the declared ids."""

from collections.abc import Mapping
from itertools import count

from msgspec.structs import replace

from pairsmith.checks import coverage, decoders, numbering
from pairsmith.errors import TokenizerFileError, UsageError
from pairsmith.models.table import algorithm_of
from pairsmith.spec import alphabet, damage
from pairsmith.spec import components as parts
from pairsmith.spec.coverage import missing_bytes
from pairsmith.spec.numbering import template_tokens
from pairsmith.spec.spec import MAX_TOKENS, Spec
from pairsmith.spec.template import with_tokens
from pairsmith.wording import counted, some


def repaired(spec: Spec, names: Mapping[int, str], declared_ids: bool) -> tuple[Spec, list[str]]:
    """A mended copy, and what was changed."""
    draft = _Draft(damage.without_ambiguous_tokens(spec))
    if ambiguous := [repr(token.content) for token in damage.ambiguous_tokens(spec)]:
        draft.changes.append(f"These keep their ids, but are no longer added tokens: {some(ambiguous)}.")
    draft.restore_symbols()
    draft.settle_added_ids(declared_ids)
    draft.name_lost_tokens(names)
    draft.append_missing()
    draft.mend_model()
    draft.mend_template()
    if decoder := decoders.fitting_decoder(spec):
        draft.spec = replace(draft.spec, decoder=decoder)
        draft.changes.append("Wrote a decoder that fits the tokens.")
    if len(draft.spec.tokens) > len(spec.tokens):
        sizes = f"{len(spec.tokens):,} to {len(draft.spec.tokens):,}"
        draft.changes.append(f"The vocabulary grew from {sizes} ids: the model's embeddings must grow to match.")
    return draft.spec, draft.changes


class _Draft:
    """A spec in the course of its repair. Changes to `vocab`, `hidden` and `added` reach `spec` by `_commit`."""

    def __init__(self, spec: Spec) -> None:
        self.original = self.spec = spec
        self.changes: list[str] = []
        self.vocab = dict(spec.model.vocab)
        self.hidden = list(spec.shadowed)
        """The text and id of each entry that a later one with the same text hides."""
        self.added = {token.content: token for token in spec.added}
        self.free_ids = count(len(spec.tokens))
        """The ids that new tokens get."""

    def _commit(self) -> None:
        """Readers number added tokens from the count of entries, so where that fails they go in the vocabulary."""
        added = tuple(self.added.values())
        model = replace(self.spec.model, vocab=dict(self.vocab))
        self.spec = replace(self.spec, model=model, added_tokens=added, shadowed=tuple(self.hidden))
        if damage.renumbered(self.spec):
            self.spec = self.spec.with_pinned_ids({token.content: token.id for token in added})
        if len(self.spec.tokens) > MAX_TOKENS:
            raise TokenizerFileError(f"the repair needs ids above the limit of {MAX_TOKENS - 1:,}")

    def _rename(self, text: str, id_: int, name: str) -> None:
        """Give one entry another text. If it hid an entry with the same text, that one counts again."""
        twins = [twin for hidden, twin in self.hidden if hidden == text and twin != id_]
        if self.vocab.get(text) == id_:
            del self.vocab[text]
            if twins:
                self.vocab[text] = twins[-1]
        now_visible = [(text, id_), (text, self.vocab.get(text))]
        self.hidden = [entry for entry in self.hidden if entry not in now_visible]
        self.vocab[name] = id_

    def restore_symbols(self) -> None:
        restored = {}
        for symbol, (text, id_) in coverage.rewritten_symbols(self.original).items():
            self._rename(text, id_, symbol)
            if text not in self.vocab:  # otherwise it is a real token too, and longer tokens may mean that one
                restored[text] = symbol
            byte = alphabet.SYMBOLS.index(symbol)
            self.changes.append(f"Id {id_} is byte 0x{byte:02X} ({symbol}) again, not {text!r}.")
        if restored:
            self._restore_derived_tokens(restored)

    def _restore_derived_tokens(self, restored: dict[str, str]) -> None:
        """A token that was built from a rewritten one was rewritten with it."""
        respelled = set()

        def rename(old: str, new: str) -> bool:
            if old not in self.vocab or new in self.vocab:
                return False
            self._rename(old, self.vocab[old], new)
            respelled.add(old)
            return True

        model = algorithm_of(self.spec).faults().respelled(restored, rename)
        self.spec = replace(self.spec, model=model)
        if respelled:
            self.changes.append(f"Respelled {counted(len(respelled), 'longer token')} with these bytes.")

    def settle_added_ids(self, declared_ids: bool) -> None:
        """Give each added token an id of its own: the one in use, or else the declared one, or else a new one."""
        declared = {token.content: token.id for token in self.original.added_tokens if token.id < MAX_TOKENS}
        taken = {*self.vocab.values(), *(id_ for _, id_ in self.hidden), *damage.textless_ids(self.original)}
        outside_vocab = [token for token in self.added.values() if token.content not in self.vocab]
        without_id = []
        for token in outside_vocab:
            choices = [token.id, declared.get(token.content, token.id)]
            if declared_ids:
                choices.reverse()
            if open_ids := [id_ for id_ in choices if id_ not in taken]:
                taken.add(open_ids[0])
                self.added[token.content] = replace(token, id=open_ids[0])
            else:
                without_id.append(token)
        self.free_ids = count(max(len(self.original.tokens), max(taken, default=-1) + 1))
        for token in without_id:
            self.added[token.content] = replace(token, id=next(self.free_ids))
        for token in self.original.added:
            id_ = self.added[token.content].id
            if id_ != token.id:
                self.changes.append(f"Moved the added token {token.content!r} from id {token.id} to {id_}.")
            elif id_ != declared.get(token.content):
                self.changes.append(f"The added token {token.content!r} now declares its id, {id_}.")

    def name_lost_tokens(self, names: Mapping[int, str]) -> None:
        """Make an added token of each id whose text is empty, or is taken by a later entry."""
        textless = damage.textless_ids(self.original)
        nameless = self._nameless_ids(textless)
        for id_ in names:
            if id_ not in nameless:
                wanted = some(nameless) or "none"
                raise UsageError(f"id {id_!r} has not lost its text; the ids that take a name are: {wanted}")
        empty_on_purpose = set(textless) - set(numbering.lost_ids(self.original)) - names.keys()
        self.hidden = []
        if self.vocab.get("") not in empty_on_purpose:
            self.vocab.pop("", None)
        declared = {token.id: token for token in self.original.added_tokens if not token.content}
        for id_ in sorted(set(nameless) - empty_on_purpose):
            name = names[id_] if id_ in names else self._unused(f"<|lost_{id_}|>")
            if not name or name in self.vocab or name in self.added:
                raise UsageError(f"{name!r} cannot name id {id_}: it is empty, or another token's text")
            token = declared.get(id_, parts.AddedToken(id_, "", special=True))  # a declared one keeps its flags
            self.vocab[name] = id_
            self.added[name] = replace(token, content=name)
            self.changes.append(f"Named id {id_} {name!r}" + ("." if id_ in names else ", a placeholder."))
        self.added = dict(sorted(self.added.items(), key=lambda entry: entry[1].id))
        self._commit()
        self._rename_references(self.original.model.vocab.get(""))

    def _nameless_ids(self, textless: list[int]) -> list[int]:
        named = {id_ for text, id_ in self.vocab.items() if text}
        candidates = dict.fromkeys([*(id_ for _, id_ in self.hidden), *textless])
        return [id_ for id_ in candidates if id_ not in named and id_ < MAX_TOKENS]

    def _unused(self, name: str) -> str:
        while name in self.vocab or name in self.added:
            name += "_"
        return name

    def _rename_references(self, empty_id: int | None) -> None:
        """The unknown token and the padding token may have lost their text too."""
        spec = self.spec
        if spec.model.unk_token == "" and empty_id is not None:
            spec = replace(spec, model=replace(spec.model, unk_token=spec.tokens[empty_id]))
        if (padding := spec.padding) and not padding.pad_token and padding.pad_id < len(spec.tokens):
            spec = replace(spec, padding=replace(padding, pad_token=spec.tokens[padding.pad_id] or ""))
        self.spec = spec

    def append_missing(self) -> None:
        """Add the byte tokens and the unknown token that text would be lost without."""
        missing = missing_bytes(self.spec)
        if set(missing.values()) - alphabet.NEVER_IN_UTF8:
            for token in missing:
                self.vocab[token] = self.added[token].id if token in self.added else next(self.free_ids)
            ids = [self.vocab[token] for token in missing]
            self.changes.append(f"Appended {counted(len(ids), 'byte token')} at ids {min(ids)} to {max(ids)}.")
        if coverage.lacks_unknown_token(self.spec, algorithm_of(self.spec).faults()):
            name = self.spec.model.unk_token or self.spec.roles.get("unk_token") or "<unk>"
            self.vocab[name] = self.spec.ids[name] if name in self.spec.ids else next(self.free_ids)
            self.added.setdefault(name, parts.AddedToken(self.vocab[name], name, special=True))
            self.spec = replace(self.spec, model=replace(self.spec.model, unk_token=name))
            self.changes.append(f"Made {name!r}, at id {self.vocab[name]}, the unknown token.")
        self._commit()

    def mend_model(self) -> None:
        self.spec, changes = algorithm_of(self.spec).faults().repaired()
        self.changes += changes

    def mend_template(self) -> None:
        if self.spec.post_processor is None:
            return
        mended = with_tokens(self.spec.post_processor, self._template_token)
        if mended != self.spec.post_processor:
            self.spec = replace(self.spec, post_processor=mended)
            added = some(f"{text!r} as {id_}" for text, id_ in template_tokens(self.spec))
            self.changes.append(f"The post-processor now adds {added}.")

    def _template_token(self, text: str, id_: int) -> tuple[str, int]:
        """The text decides the id. Where the text is lost, the id decides the text."""
        if text:
            return text, self.spec.ids.get(text, id_)
        if id_ < len(self.spec.tokens):
            return self.spec.tokens[id_] or "", id_
        return text, id_
