"""Whether a WordPiece vocabulary fits the parts around it, and which of its entries no text can give."""

from collections.abc import Iterator, Set

from msgspec.structs import replace

from pairsmith.models.faults import Faults, Finding, fix_option, unreachable_findings
from pairsmith.spec import components as parts
from pairsmith.spec.models import WordPiece
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import listed_tokens
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.wording import counted

_BY_CHARACTER = (
    *(parts.BertNormalizer, parts.Lowercase, parts.NFD, parts.StripAccents),
    *(parts.BertPreTokenizer, parts.Whitespace, parts.WhitespaceSplit),
)
"""The steps that look only at a character and its neighbour, so that a few short texts show all that they can do."""


class WordPieceFaults(Faults):
    unknown_text = "A whole word that holds any other character"
    without_unknown_token = "`tokenizers` and pairsmith stop with an error at such text"
    always_needs_unknown_token = True  # for the words over the length limit

    def __init__(self, spec: Spec, model: WordPiece) -> None:
        super().__init__(spec)
        self.model, self.prefix = model, model.continuing_subword_prefix

    def findings(self, explained: Set[str]) -> Iterator[Finding]:
        yield from self._long_words()
        yield from self._no_continuations()
        yield from self._other_decoder_prefix()
        in_template = {text for text, _ in listed_tokens(self.spec.post_processor)}
        yield from self._unreachable(self.model.vocab.keys() - explained - in_template)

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

    def _unreachable(self, tokens: set[str]) -> Iterator[Finding]:
        too_long = {token for token in tokens if self._shortest_word(token) > self.model.max_input_chars_per_word}
        changed, cut = self.never_in_a_word(tokens - too_long)
        consequence = "No text gives these ids, so a model learns nothing about them."
        remedy = "None, if the model was trained so. To use a reserved one such as [unused0], make it an added token."
        for code, cause, found in (
            ("overlong-tokens", "The limit on a word's length rules out", too_long),
            ("unreachable-tokens", "The normalizer always changes the text of", changed),
            ("split-tokens", "The pre-tokenizer always cuts inside or before", cut),
        ):
            yield from unreachable_findings(self.spec, code, cause, found, consequence, remedy)

    def _shortest_word(self, token: str) -> int:
        """The fewest characters of a word that holds this token."""
        if self.prefix and token.startswith(self.prefix):
            return len(token) - len(self.prefix) + 1  # a continuation needs a character before it
        return len(token)

    def never_in_a_word(self, tokens: set[str]) -> tuple[set[str], set[str]]:
        """The tokens whose text never reaches the model: those that the normalizer changes, and those that are cut."""
        changed: set[str] = set()
        cut: set[str] = set()
        steps = [*parts.flatten(self.spec.normalizer), *parts.flatten(self.spec.pre_tokenizer)]
        if not all(isinstance(step, _BY_CHARACTER) for step in steps):
            return changed, cut
        splitter = Pipeline(replace(self.spec, added_tokens=())).splitter()

        def pieces(text: str) -> list[str]:
            return [piece[0].decode() for piece in splitter.split(text.encode(), True)]

        for token in tokens:
            if any(pieces(word) == [word] for word in self._likeliest_words(token)):
                continue
            # Whitespace is left out of the comparison, because it is the pre-tokenizer that removes it.
            is_changed = "".join(pieces(token)) != "".join(token.split())
            if is_changed:
                changed.add(token)
            else:
                cut.add(token)
        return changed, cut

    def _likeliest_words(self, token: str) -> list[str]:
        """If none of these reaches the model whole, no word that holds the token does."""
        text = token.removeprefix(self.prefix)
        if text in (token, ""):
            return [token]
        # Letters stay together, and so may punctuation. A word that starts with the prefix takes the token too.
        return ["a" + text, text[0] + text, token]
