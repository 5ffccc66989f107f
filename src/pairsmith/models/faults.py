"""What `check` asks of an algorithm: the faults that only it can see, and their repairs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pairsmith.errors import option
from pairsmith.spec.models import Model
from pairsmith.spec.spec import Spec
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.wording import counted, some

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    """An error is text dropped without a trace or an id that is wrong. What a file does on purpose is a warning."""

    severity: Severity
    code: str
    cause: str
    consequence: str
    remedy: str
    ids: Sequence[int] = ()
    tokens: Sequence[str] = ()
    """All that it concerns; the cause names only the first few."""


class Faults:
    """The faults of one tokenizer's model. This base class finds none and changes nothing."""

    unknown_text = "Any other character"
    """What becomes the unknown token when a character is not in the vocabulary, as the subject of a sentence."""
    without_unknown_token = (
        "`tokenizers` drops such text without a trace, and its neighbours can then merge; pairsmith stops with an error"
    )
    """What happens to text that has no token if there is no unknown token either."""
    always_needs_unknown_token = False
    """Whether some text is unknown even if every byte has a token."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def fatal_findings(self) -> Iterator[Finding]:
        """What keeps the model from running at all."""
        return iter(())

    def runnable(self) -> Spec:
        """The spec without whatever `fatal_findings` reports, so that the rest of it can be tried."""
        return self.spec

    def findings(self, explained: Set[str]) -> Iterator[Finding]:
        """The faults of a model that can run. `explained` has the tokens that ordinary text is not meant to give."""
        return iter(())

    def repaired(self) -> tuple[Spec, list[str]]:
        """A copy in which the model's own faults are mended and every id stays, and a sentence on each change."""
        return self.spec, []

    def derived_tokens(self) -> set[str]:
        """The tokens that the model builds from other tokens."""
        return set()

    def respelled(self, new_texts: Mapping[str, str], rename: Callable[[str, str], bool]) -> Model:
        """The model after some tokens got `new_texts`, which the tokens derived from them must follow.

        `rename(old, new)` changes the vocabulary's entry for a derived token, and says whether it could.
        """
        return self.spec.model


def fix_option() -> str:
    """The option that asks for a repair, as the caller spells it."""
    return option("fix", True)


def always_split(spec: Spec) -> set[str]:
    """The tokens with two neighbouring bytes between which the pre-tokenizer cuts in every text."""
    if spec.model.continuing_subword_prefix or spec.model.end_of_word_suffix:
        return set()  # the tokens are not spelled as the text is
    tokens = list(spec.model.vocab)
    spellings = spec.vocab_bytes.tolist()
    data = np.frombuffer(b"".join(spellings), np.uint8)
    owners = np.repeat(np.arange(len(tokens)), list(map(len, spellings)))  # the token of each byte
    is_cut = Pipeline(spec).cuts.between[data[:-1], data[1:]]
    is_inside = owners[:-1] == owners[1:]
    return {tokens[index] for index in owners[1:][is_cut & is_inside].tolist()}


def unreachable_findings(
    spec: Spec, code: str, cause: str, tokens: Iterable[str], consequence: str, remedy: str
) -> Iterator[Finding]:
    """A warning about tokens that no text gives, if there are any. Their number and names complete `cause`."""
    vocab = spec.model.vocab
    if ordered := sorted(tokens, key=lambda token: (vocab[token], token)):
        named = some(f"{token!r} ({vocab[token]})" for token in ordered)
        cause = f"{cause} {counted(len(ordered), 'token')}: {named}."
        yield Finding("warning", code, cause, consequence, remedy, [vocab[token] for token in ordered], ordered)
