"""Whether a WordPiece vocabulary fits the parts around it, and which of its entries no text can give."""

from collections.abc import Iterator, Set

from msgspec.structs import replace

from pairsmith.models.faults import Finding, fix_option
from pairsmith.models.whole_words import WholeWordFaults
from pairsmith.spec import components as parts
from pairsmith.spec.models import WordPiece
from pairsmith.spec.spec import Spec
from pairsmith.wording import counted


class WordPieceFaults(WholeWordFaults):
    unknown_text = "A whole word that holds any other character"

    def __init__(self, spec: Spec, model: WordPiece) -> None:
        super().__init__(spec)
        self.model, self.prefix = model, model.continuing_subword_prefix

    def findings(self, explained: Set[str]) -> Iterator[Finding]:
        yield from self._long_words()
        yield from self._no_continuations()
        yield from self._other_decoder_prefix()
        yield from super().findings(explained)

    def _long_words(self) -> Iterator[Finding]:
        limit = counted(self.model.max_input_chars_per_word, "character")
        if self.model.unk_token in self.model.vocab:
            fate = f"becomes {self.model.unk_token!r}, and cannot be decoded"
        else:
            fate = "cannot be encoded"
        yield Finding(
            "warning",
            "long-words",
            f"The model does not cut a word of more than {limit}.",
            f"Such a word, as in a hash or in a language without spaces, {fate}.",
            "None, if the model was trained so. Otherwise raise `$.model.max_input_chars_per_word`.",
        )

    def _uses_its_prefix(self) -> bool:
        return any(token.startswith(self.prefix) for token in self.model.vocab)

    def _no_continuations(self) -> Iterator[Finding]:
        if not self._uses_its_prefix():
            yield Finding(
                "warning",
                "no-continuations",
                f"No token starts with {self.prefix!r}, the prefix that continues a word.",
                "No word can be cut, so each word that is not in the vocabulary is unknown.",
                "Set `$.model.continuing_subword_prefix` to the prefix that the vocabulary uses.",
            )

    def _wrong_decoders(self) -> list[parts.WordPieceDecoder]:
        """If the vocabulary does not use the model's prefix, it is not the decoder that is wrong."""
        if not self._uses_its_prefix():
            return []
        steps = parts.flatten(self.spec.decoder)
        return [step for step in steps if isinstance(step, parts.WordPieceDecoder) and step.prefix != self.prefix]

    def _other_decoder_prefix(self) -> Iterator[Finding]:
        if wrong := self._wrong_decoders():
            yield Finding(
                "warning",
                "decoder-prefix",
                f"The model continues a word with {self.prefix!r}, but the decoder expects {wrong[0].prefix!r}.",
                "Decoding does not join the tokens of a word as it should.",
                f"{fix_option()} gives the decoder the model's prefix.",
            )

    def repaired(self) -> tuple[Spec, list[str]]:
        wrong = self._wrong_decoders()
        if not wrong:
            return self.spec, []
        steps = parts.flatten(self.spec.decoder)
        mended = [replace(step, prefix=self.prefix) if step in wrong else step for step in steps]
        decoder = mended[0] if len(mended) == 1 else parts.DecoderSequence(tuple(mended))
        return replace(self.spec, decoder=decoder), [f"Gave the decoder the model's prefix, {self.prefix!r}."]

    def is_too_long(self, token: str) -> bool:
        length = len(token)
        if self.prefix and token.startswith(self.prefix):
            length += 1 - len(self.prefix)  # a continuation needs a character before it
        return length > self.model.max_input_chars_per_word

    def likeliest_words(self, token: str) -> list[str]:
        text = token.removeprefix(self.prefix)
        if text in (token, ""):
            return [token]
        # Letters stay together, and so may punctuation. A word that starts with the prefix takes the token too.
        return ["a" + text, text[0] + text, token]
