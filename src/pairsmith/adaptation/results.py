"""What `extend` and `prune` return: a tokenizer that knows how it relates to the one that it was made from."""

from functools import cached_property
from typing import Any, ClassVar

from pairsmith.adaptation.extending import old_parts
from pairsmith.evaluation.api import evaluate
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.suites import SuiteSource
from pairsmith.output import StrPath
from pairsmith.runs.outputs import write_folder
from pairsmith.spec import json_file, tokenizer_json
from pairsmith.spec.model import Spec
from pairsmith.tokenizer import Tokenizer

EVALUATION_FILES = ("evaluation.json", "evaluation.html")
MAP_VERSION = 1


class Adapted(Tokenizer):
    MAP_FILE: ClassVar[str]

    def __init__(self, spec: Spec, original: Tokenizer, suite: SuiteSource, excerpts: list[bytes]) -> None:
        super().__init__(spec, type(self).__name__.lower())
        self.original = original
        self._suite, self._excerpts = suite, excerpts

    @cached_property
    def evaluation(self) -> Report:
        """The original and this one side by side, as "before" and "after"."""
        return evaluate({"before": self.original, "after": self}, self._suite)

    @cached_property
    def sample_tokens(self) -> tuple[int, int]:
        """Tokens before and after, on about 2 MB of the corpus itself. Zeros if there was no text."""
        texts = [excerpt.decode(errors="ignore") for excerpt in self._excerpts]
        before, after = (tok.encode_batch(texts, template=False, unknown="drop") for tok in (self.original, self))
        return len(before.ids), len(after.ids)

    def write(self, folder: StrPath, *, report: bool = True, force: bool = False) -> None:
        """Like `save`, with the map of ids and the evaluation."""
        content = {"version": MAP_VERSION, "old_vocab_size": self.original.vocab_size, "vocab_size": self.vocab_size}
        files = tokenizer_json.write(self.spec) | {self.MAP_FILE: json_file.dump(content | self._map())}
        write_folder(folder, files | (self.evaluation.files("evaluation") if report else {}), force=force)

    def _map(self) -> dict[str, Any]:
        raise NotImplementedError


class Extended(Adapted):
    MAP_FILE = "new_tokens.json"

    @cached_property
    def old_ids(self) -> dict[int, list[int]]:
        """For each new id, the original's ids for the same text. Empty if it could not encode that text."""
        return old_parts(self.original.spec, self.spec)

    def _map(self) -> dict[str, Any]:
        tokens = self.spec.tokens
        return {"tokens": [{"id": id_, "token": tokens[id_], "old_ids": old} for id_, old in self.old_ids.items()]}


class Pruned(Adapted):
    MAP_FILE = "id_map.json"

    @cached_property
    def new_to_old(self) -> list[int]:
        """The rows of an embedding matrix to keep, in order."""
        return [self.original.spec.ids[token or ""] for token in self.spec.tokens]

    @cached_property
    def old_to_new(self) -> list[int | None]:
        """The new id of each old one; None if it was removed."""
        new_ids = {old: new for new, old in enumerate(self.new_to_old)}
        return [new_ids.get(old) for old in range(self.original.vocab_size)]

    def _map(self) -> dict[str, Any]:
        return {"old_to_new": self.old_to_new, "new_to_old": self.new_to_old}
