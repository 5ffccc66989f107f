"""Whether the merges fit the vocabulary: missing parts, repeats, and tokens that no text can give."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from functools import cached_property

from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError
from pairsmith.models.bpe import origins
from pairsmith.models.faults import Faults, Finding, always_split, fix_option, unreachable_findings
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted, some


class BpeFaults(Faults):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.model = spec.bpe

    @cached_property
    def _broken(self) -> dict[int, str]:
        """The merges that name a token which is not in the vocabulary: each one's rank, and that token."""
        try:
            self.spec.merge_ids  # noqa: B018 (it looks all the tokens up at once, which is much quicker)
        except TokenizerFileError:
            return _missing_tokens(self.model)
        return {}

    def _sound_merges(self) -> list[tuple[str, str]]:
        return [merge for rank, merge in enumerate(self.model.merges) if rank not in self._broken]

    def fatal_findings(self) -> Iterator[Finding]:
        if broken := self._broken:
            needs = (f"merge {rank} {self.model.merges[rank]} needs {token!r}" for rank, token in broken.items())
            yield Finding(
                "error",
                "broken-merges",
                f"The vocabulary lacks a part or the result of {counted(len(broken), 'merge')}: {some(needs, 3)}.",
                "No reader loads the file.",
                f"Find the vocabulary that these merges belong to. Failing that, {fix_option()} leaves them out.",
                tokens=list(dict.fromkeys(broken.values())),
            )

    def runnable(self) -> Spec:
        if not self._broken:
            return self.spec
        return replace(self.spec, model=replace(self.model, merges=self._sound_merges()))

    def findings(self, explained: Set[str]) -> Iterator[Finding]:
        yield from self._repeated_merges()
        # With `ignore_merges`, a piece that is in the vocabulary gets its token without any merge.
        never_made = set() if self.model.ignore_merges else unmerged(self.model).keys() - explained
        yield from self._unreachable("unreachable-tokens", "The merges never make", never_made)
        cut = always_split(self.spec) - explained - never_made
        yield from self._unreachable("split-tokens", "The pre-tokenizer always cuts inside", cut)

    def _repeated_merges(self) -> Iterator[Finding]:
        if repeated := [merge for merge, count in Counter(self.model.merges).items() if count > 1]:
            yield Finding(
                "warning",
                "duplicate-merges",
                f"Merges are listed twice: {some(repeated)}.",
                "The later rank counts in `tokenizers` and pairsmith, the earlier one in llama.cpp.",
                f"{fix_option()} keeps the later one.",
            )

    def _unreachable(self, code: str, cause: str, tokens: set[str]) -> Iterator[Finding]:
        consequence = (
            "No text gives these ids, so a model learns nothing about them. Encoders that take the longest match "
            "or look pieces up whole may give them."
        )
        remedy = "None, if they are reserved. Otherwise `pairsmith prune` removes them, which changes ids."
        return unreachable_findings(self.spec, code, cause, tokens, consequence, remedy)

    def repaired(self) -> tuple[Spec, list[str]]:
        changes = []
        if broken := self._broken:
            changes.append(f"Left out {counted(len(broken), 'merge')} with a missing token: {some(broken)}.")
        sound = replace(self.model, merges=self._sound_merges())
        effective = effective_merges(sound)
        if repeats := len(sound.merges) - len(effective):
            changes.append(f"Left out {counted(repeats, 'merge')} that a later one repeats.")
        if not changes:
            return self.spec, []
        return replace(self.spec, model=replace(self.model, merges=effective)), changes

    def derived_tokens(self) -> set[str]:
        return {self.model.joined(left, right) for left, right in self.model.merges}

    def respelled(self, new_texts: Mapping[str, str], rename: Callable[[str, str], bool]) -> BPE:
        new_texts = dict(new_texts)
        merges = []
        for left, right in self.model.merges:
            merge = new_texts.get(left, left), new_texts.get(right, right)
            merges.append(merge)
            old, new = self.model.joined(left, right), self.model.joined(*merge)
            if rename(old, new):
                new_texts[old] = new  # later merges build on it
        return replace(self.model, merges=merges)


def _missing_tokens(model: BPE) -> dict[int, str]:
    """By rank, the first of each merge's left part, right part and result that is not in the vocabulary."""
    missing = {}
    for rank, (left, right) in enumerate(model.merges):
        if absent := [token for token in (left, right, model.joined(left, right)) if token not in model.vocab]:
            missing[rank] = absent[0]
    return missing


def effective_merges(model: BPE) -> list[tuple[str, str]]:
    """The merges without repeats. Of a pair that is listed twice, the later rank counts."""
    latest_first = dict.fromkeys(reversed(model.merges))
    return list(reversed(latest_first))


def unmerged(model: BPE) -> dict[str, int]:
    """Each token that the merges do not make from its own text, with the number of tokens that they make instead.

    No other text gives such a token either; origins.py says why. With a subword prefix or word suffix, only tokens that
    no merge names are found.
    """
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""
    if prefix or suffix:
        made = {model.joined(left, right) for left, right in model.merges}
        longer = (token for token in model.vocab if len(token.removeprefix(prefix).removesuffix(suffix)) > 1)
        return {token: 0 for token in longer if token not in made}
    unmade = [token for token, join in origins.last_joins(model).items() if join < 0]
    return {token: len(ids) for token, ids in zip(unmade, origins.merged(model, unmade), strict=True)}
