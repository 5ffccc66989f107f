"""Repairing a spec. No token that has an id of its own loses it, unless the user asks for the declared ids."""

from collections.abc import Mapping
from itertools import count

from msgspec.structs import replace

from pairsmith.checks import coverage, numbering, settings
from pairsmith.errors import TokenizerFileError, UsageError
from pairsmith.models.bpe import faults
from pairsmith.spec import alphabet, damage
from pairsmith.spec import components as parts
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
    draft.mend_merges()
    draft.mend_template()
    if decoder := settings.fitting_decoder(spec):
        draft.spec = replace(draft.spec, decoder=decoder)
        draft.changes.append("Wrote a decoder that fits the tokens.")
    if len(draft.spec.tokens) > len(spec.tokens):
        sizes = f"{len(spec.tokens):,} to {len(draft.spec.tokens):,}"
        draft.changes.append(f"The vocabulary grew from {sizes} ids: the model's embeddings must grow to match.")
    return draft.spec, draft.changes


class _Draft:
    def __init__(self, spec: Spec) -> None:
        self.original = self.spec = spec
        self.changes: list[str] = []
        self.vocab, self.hidden = dict(spec.model.vocab), list(spec.shadowed)
        self.added = {token.content: token for token in spec.added}
        self.free = count(len(spec.tokens))

    def _commit(self) -> None:
        """Readers number added tokens from the count of entries, so where that fails they go in the vocabulary."""
        added = tuple(self.added.values())
        model = replace(self.spec.model, vocab=dict(self.vocab))
        self.spec = replace(self.spec, model=model, added_tokens=added, shadowed=tuple(self.hidden))
        if damage.renumbered(self.spec):
            pinned = self.vocab | {token.content: token.id for token in added}
            self.spec = replace(self.spec, model=replace(model, vocab=pinned))
        if len(self.spec.tokens) > MAX_TOKENS:
            raise TokenizerFileError(f"the repair needs ids above the limit of {MAX_TOKENS - 1:,}")

    def _rename(self, text: str, id_: int, name: str) -> None:
        """Give one entry another text. If it hid an entry with the same text, that one counts again."""
        others = [entry for entry in self.hidden if entry[0] == text and entry[1] != id_]
        if self.vocab.get(text) == id_:
            del self.vocab[text]
            self.vocab.update(others[-1:])
        self.hidden = [(t, i) for t, i in self.hidden if t != text or i not in (id_, self.vocab.get(text))]
        self.vocab[name] = id_

    def restore_symbols(self) -> None:
        names: dict[str, str] = {}
        for symbol, (text, id_) in coverage.rewritten_symbols(self.original).items():
            self._rename(text, id_, symbol)
            names |= {} if text in self.vocab else {text: symbol}
            self.changes.append(
                f"Id {id_} is byte 0x{alphabet.SYMBOLS.index(symbol):02X} ({symbol}) again, not {text!r}."
            )
        if names:
            self._restore_merges(names)

    def _restore_merges(self, names: dict[str, str]) -> None:
        """A token that was merged from a rewritten one was rewritten with it."""
        model, symbols, restored = self.spec.bpe, len(names), []
        for left, right in model.merges:
            pair = names.get(left, left), names.get(right, right)
            restored.append(pair)
            old, new = model.joined(left, right), model.joined(*pair)
            if old in self.vocab and new not in self.vocab:
                names[old] = new
                self._rename(old, self.vocab[old], new)
        self.spec = replace(self.spec, model=replace(model, merges=restored))
        if len(names) > symbols:
            self.changes.append(f"Respelled {counted(len(names) - symbols, 'longer token')} with these bytes.")

    def settle_added_ids(self, declared_ids: bool) -> None:
        declared = {token.content: token.id for token in self.original.added_tokens if token.id < MAX_TOKENS}
        loose = [token for token in self.added.values() if token.content not in self.vocab]
        taken = {*self.vocab.values(), *(id_ for _, id_ in self.hidden), *damage.textless_ids(self.original)}
        for token in loose:
            wishes = [token.id, declared.get(token.content, token.id)][:: -1 if declared_ids else 1]
            taken.add(id_ := next((id_ for id_ in wishes if id_ not in taken), -1))
            self.added[token.content] = replace(token, id=id_)
        self.free = count(max(len(self.original.tokens), max(taken, default=-1) + 1))
        for text, token in self.added.items():
            self.added[text] = replace(token, id=next(self.free)) if token.id < 0 else token
        for token in self.original.added:
            id_, said = self.added[token.content].id, declared.get(token.content)
            if id_ != token.id:
                self.changes.append(f"Moved the added token {token.content!r} from id {token.id} to {id_}.")
            elif id_ != said:
                self.changes.append(f"The added token {token.content!r} now declares its id, {id_}.")

    def name_lost_tokens(self, names: Mapping[int, str]) -> None:
        texts = {id_: text for text, id_ in self.hidden} | dict.fromkeys(damage.textless_ids(self.original), "")
        in_use = {id_ for text, id_ in self.vocab.items() if text}
        texts = {id_: text for id_, text in texts.items() if id_ not in in_use and id_ < MAX_TOKENS}
        for id_ in names.keys() - texts.keys():
            raise UsageError(f"id {id_!r} has not lost its text; the ids that take a name are: {some(texts) or 'none'}")
        flags = {token.id: token for token in self.original.added_tokens if not token.content}
        harmless = set(damage.textless_ids(self.original)) - set(numbering.lost_ids(self.original)) - names.keys()
        self.hidden = []
        if self.vocab.get("") not in harmless:
            self.vocab.pop("", None)
        for id_ in sorted(texts.keys() - harmless):
            name = self._unused(f"<|lost_{id_}|>") if id_ not in names else names[id_]
            if not name or name in self.vocab or name in self.added:
                raise UsageError(f"{name!r} cannot name id {id_}: it is empty, or another token's text")
            self.vocab[name] = id_
            self.added[name] = replace(flags.get(id_, parts.AddedToken(id_, name, special=True)), content=name)
            self.changes.append(f"Named id {id_} {name!r}" + ("." if id_ in names else ", a placeholder."))
        self.added = dict(sorted(self.added.items(), key=lambda entry: entry[1].id))
        self._commit()
        self._rename_references(self.original.model.vocab.get(""))

    def _unused(self, name: str) -> str:
        while name in self.vocab or name in self.added:
            name += "_"
        return name

    def _rename_references(self, empty_id: int | None) -> None:
        spec = self.spec
        if spec.model.unk_token == "" and empty_id is not None:
            spec = replace(spec, model=replace(spec.model, unk_token=spec.tokens[empty_id]))
        if (padding := spec.padding) and not padding.pad_token and padding.pad_id < len(spec.tokens):
            spec = replace(spec, padding=replace(padding, pad_token=spec.tokens[padding.pad_id] or ""))
        self.spec = spec

    def append_missing(self) -> None:
        missing = coverage.missing_bytes(self.spec)
        if set(missing.values()) - alphabet.NEVER_IN_UTF8:
            self.vocab |= {t: self.added[t].id if t in self.added else next(self.free) for t in missing}
            ids = [self.vocab[token] for token in missing]
            self.changes.append(f"Appended {counted(len(ids), 'byte token')} at ids {min(ids)} to {max(ids)}.")
        elif any(finding.code == "no-unknown-token" for finding in coverage.findings(self.spec)):
            name = self.spec.model.unk_token or self.spec.roles.get("unk_token") or "<unk>"
            self.vocab[name] = self.spec.ids[name] if name in self.spec.ids else next(self.free)
            self.added.setdefault(name, parts.AddedToken(self.vocab[name], name, special=True))
            self.spec = replace(self.spec, model=replace(self.spec.model, unk_token=name))
            self.changes.append(f"Made {name!r}, at id {self.vocab[name]}, the unknown token.")
        self._commit()

    def mend_merges(self) -> None:
        self.spec, broken = faults.without_broken_merges(self.spec)
        if broken:
            self.changes.append(f"Left out {counted(len(broken), 'merge')} with a missing token: {some(broken)}.")
        effective = faults.effective_merges(self.spec.bpe)
        if repeats := len(self.spec.bpe.merges) - len(effective):
            self.spec = replace(self.spec, model=replace(self.spec.model, merges=effective))
            self.changes.append(f"Left out {counted(repeats, 'merge')} that a later one repeats.")

    def mend_template(self) -> None:
        mended = self.spec.post_processor and with_tokens(self.spec.post_processor, self._token)
        if mended != self.spec.post_processor:
            self.spec = replace(self.spec, post_processor=mended)
            added = some(f"{text!r} as {id_}" for text, id_ in numbering.template_tokens(self.spec))
            self.changes.append(f"The post-processor now adds {added}.")

    def _token(self, text: str, id_: int) -> tuple[str, int]:
        if text:
            return text, self.spec.ids.get(text, id_)
        return (self.spec.tokens[id_] if id_ < len(self.spec.tokens) else None) or text, id_
