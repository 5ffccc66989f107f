"""Generated calls of a transformers tokenizer, made on a stock one and on one that runs on pairsmith.

The tests run this in a process for each version of transformers.
"""

import copy
import pickle
import random
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import tokenizers
import transformers
from tokenizers.decoders import DecodeStream as StockStream

import pairsmith

_WORDS = (
    *("Hello", "world", "tokenizers", "aren't", "UPPER", "2024", "3.14", "a", ",", ".", "?!", "(x)", "snake_case"),
    *(
        "naïve",
        "Ünïcödé",
        "e\u0301",
        "ﬁne",
        "日本語",
        "中",
        "한국어",
        "привет",
        "नमस्ते",
        "مرحبا",
        "🙂",
        "👩‍🚀",
        "pairsmithy",
    ),
)
_GAPS = (" ",) * 8 + ("", "", "  ", "\n", "\n\n", "\t", " \n ")
_CHAT = "{% for m in messages %}<{{ m.role }}>{% generation %} {{ m.content }}{% endgeneration %}\n{% endfor %}"
_LOOKUPS = ("token_to_chars", "token_to_word", "token_to_sequence")
_LOOKUPS_BY_SIDE = ("char_to_token", "char_to_word", "word_to_tokens", "word_to_chars")


def plain(value):
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return [str(value.dtype), plain(value.tolist())]
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def outcome(call, tok):
    """`tokenizers` raises a bare Exception, or panics, so only the fact of an error is compared."""
    try:
        return plain(call(tok))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        outcome.last_error = repr(error)
        return "an error"


class Calls:
    """Each method that starts with `call_` gives a function of a tokenizer.

    What docs/differences.md lists is left out here, in the places that say "listed".
    """

    def __init__(self, stock, seed, has_added_tokens):
        self.stock, self.rng = stock, random.Random(seed)
        self.specials = stock.all_special_tokens if has_added_tokens else _WORDS

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def words(self, most=12):
        return [
            self.rng.choice(self.specials if self.chance(0.05) else _WORDS) for _ in range(self.rng.randint(0, most))
        ]

    def text(self, most=12):
        return "".join(self.rng.choice(_GAPS) + word for word in self.words(most))

    def ids(self):
        if self.chance():
            return self.stock.encode(self.text())
        return [self.rng.randrange(len(self.stock) + 50) for _ in range(self.rng.randint(0, 12))]

    def options(self):
        rng, options = self.rng, {}
        if self.chance():
            options["truncation"] = rng.choice([True, True, "longest_first", "only_first", "only_second"])
            options["max_length"], options["stride"] = rng.randint(12, 30), rng.choice([0, 0, 1, 3])
            options["return_overflowing_tokens"] = self.chance()
        if self.chance():
            options["padding"] = rng.choice([True, "longest", "max_length"])
            options["padding_side"] = rng.choice([None, "left", "right"])
            options["pad_to_multiple_of"] = rng.choice([None, None, 2])
            options.setdefault("max_length", 24 if options["padding"] == "max_length" else None)
            options["return_tensors"] = rng.choice([None, None, "np"])
        for name in ("token_type_ids", "attention_mask", "special_tokens_mask", "offsets_mapping", "length"):
            if self.chance(0.4):
                options[f"return_{name}"] = self.chance(0.8)
        if options.get("return_overflowing_tokens"):  # listed: the type ids of overflowing rows
            options["return_token_type_ids"] = False
        return options | {"add_special_tokens": self.chance(0.8), "split_special_tokens": self.chance(0.1)}

    def row(self, encoding, numbers, tok):
        special = {id_: token.content for id_, token in tok.added_tokens_decoder.items()}
        found = {  # listed: the text of added and unknown tokens
            "tokens": [special.get(id_, token) for id_, token in zip(encoding.ids, encoding.tokens, strict=True)],
            "rest": [encoding.word_ids, len(encoding), encoding.offsets],
        }
        if self.stock._tokenizer.post_processor is None:  # listed: the sequence ids of padding and of overflow
            return found
        found["sides"] = [encoding.sequence_ids, encoding.n_sequences]
        found |= {name: [getattr(encoding, name)(at) for at in numbers] for name in _LOOKUPS}
        sides = range(encoding.n_sequences)
        return found | {
            n: [getattr(encoding, n)(at, side) for at in numbers for side in sides] for n in _LOOKUPS_BY_SIDE
        }

    def call_inputs(self):
        options, side = self.options(), self.rng.choice(["left", "right"])
        if options["split_special_tokens"] and isinstance(self.stock._tokenizer.model, tokenizers.models.Unigram):
            self.specials = _WORDS  # listed: the model spells them anyway
        options["is_split_into_words"] = self.chance(0.25)
        one = self.words if options["is_split_into_words"] else self.text
        count = self.rng.choice([None, 1, 3])
        sides = [one() if count is None else [one() for _ in range(count)] for _ in range(self.rng.choice([1, 1, 2]))]
        numbers, is_pickled = self.rng.sample(range(20), 3), self.chance(0.2)

        def call(tok):
            tok.truncation_side = side
            result = tok(*sides, **options)
            if is_pickled:
                result = pickle.loads(pickle.dumps(result))
            return result, [self.row(encoding, numbers, tok) for encoding in result.encodings]

        return call, (sides, options, side)

    def call_mixed_batch(self):
        items = [self.text() if self.chance() else (self.text(), self.text()) for _ in range(4)]
        return lambda tok: tok(items, padding=True), items

    def call_encode(self):
        text, framed = self.text(40), self.chance()
        return lambda tok: tok.encode(text, add_special_tokens=framed), text

    def call_decode(self):
        rows = [self.whole_characters(self.ids()) for _ in range(3)]
        options = {"skip_special_tokens": self.chance(), "clean_up_tokenization_spaces": self.chance()}
        if self.chance(0.05):
            rows[0].append(-100)
        return lambda tok: [tok.decode(rows[0], **options), tok.batch_decode(rows, **options)], (rows, options)

    def whole_characters(self, ids):
        """Listed: fallback bytes that end inside a character."""
        if "\ufffd" not in self.stock.decode(ids):
            return ids
        return [id_ for id_ in ids if not (self.stock.convert_ids_to_tokens(id_) or "").startswith("<0x")]

    def call_stream(self):
        ids, skips = self.whole_characters(self.ids()), self.chance()
        prompt, at_once, is_imported = self.rng.randint(0, 3), self.chance(0.2), self.chance(0.2)

        def call(tok):
            kind = StockStream if tok is self.stock or is_imported else tokenizers.decoders.DecodeStream
            stream = kind(ids=ids[:prompt], skip_special_tokens=skips)
            steps = [ids[prompt:]] if at_once else ids[prompt:]
            return [stream.step(tok._tokenizer, step) for step in steps]

        return call, (ids, skips, prompt)

    def call_vocabulary(self):
        ids, words = self.ids(), self.words()

        def call(tok):
            tokens = tok.convert_ids_to_tokens(ids)
            text = tok.convert_tokens_to_string([token for token in tokens if token])
            return tokens, text, tok.convert_tokens_to_ids(words), len(tok), tok.vocab_size, tok.get_added_vocab()

        return call, (ids, words)

    def call_chat(self):
        messages = [{"role": role, "content": self.text() + "ok"} for role in ("user", "assistant")]
        options = {"chat_template": _CHAT, "return_assistant_tokens_mask": True}
        if self.stock.chat_template and self.chance():
            options = {"add_generation_prompt": self.chance()}
        return lambda tok: tok.apply_chat_template(messages, return_dict=True, **options), messages

    def change(self):
        """One that both tokenizers undergo, and which may give a new tokenizer."""
        word = self.rng.choice(["world", "UPPER", "snake_", "pairsmith", "2024", "(x"])
        token = tokenizers.AddedToken(word, normalized=False, single_word=self.chance(0.3))
        changes = [
            lambda tok: (tok.add_tokens([word]), tok)[1],
            lambda tok: (tok.add_tokens([copy.deepcopy(token)]), tok)[1],
            lambda tok: (tok.add_special_tokens({"additional_special_tokens": [f"<|{word}|>"]}), tok)[1],
        ]
        return self.rng.choice(changes)


def saved_files(tok):
    with tempfile.TemporaryDirectory() as folder:
        tok.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def compare(source, options, seeds):
    """How many calls gave results, and the first few that differ. Halfway, both tokenizers get new tokens."""
    transformers.logging.set_verbosity_error()
    warnings.simplefilter("ignore", UserWarning)
    warnings.simplefilter("error", pairsmith.PairsmithWarning)
    stock = transformers.AutoTokenizer.from_pretrained(source, **options)
    ours = pairsmith.to_transformers(stock if options else source)
    assert type(ours) is type(stock) and type(ours._tokenizer).__module__.startswith("pairsmith.")
    for tok in (stock, ours):
        tok.pad_token = tok.pad_token or tok.eos_token
    has_added_tokens = not options.get("add_prefix_space")  # listed: the offsets after one slip
    answered, differences = 0, []
    for number, seed in enumerate(seeds):
        calls = Calls(stock, seed, has_added_tokens)
        if has_added_tokens and number in (len(seeds) // 2, len(seeds) * 5 // 8, len(seeds) * 3 // 4):
            change = calls.change()
            change(stock), change(ours)
        makers = [calls.call_inputs] * 5 + [getattr(calls, name) for name in dir(calls) if name.startswith("call_")]
        call, arguments = calls.rng.choice(makers)()
        wanted, got = outcome(call, stock), outcome(call, ours)
        answered += wanted != "an error"
        if got != wanted:
            error = outcome.last_error if "an error" in (got, wanted) else ""
            differences.append({"seed": seed, "arguments": arguments, "stock": wanted, "ours": got, "error": error})
    assert ours.get_vocab() == stock.get_vocab()
    assert saved_files(ours) == saved_files(stock)
    return {"answered": answered, "differences": differences}
