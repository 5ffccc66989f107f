"""Every option that affects a trained tokenizer. They lie below `training`, since report pages need their defaults."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pairsmith.options.declaring import Option, Options
from pairsmith.options.pattern_names import PatternName
from pairsmith.output import StrPath

END_OF_TEXT = "<|endoftext|>"
CHATML = "chatml"


class AlgorithmOptions(Options, section="The vocabulary"):
    """A tally takes this too, since it decides the default splitting."""

    algorithm: Annotated[
        Literal["bpe", "unigram", "wordpiece"],
        Option("The kind of tokenizer. Without `preset`, unigram takes characters and wordpiece takes bert.", "NAME"),
    ] = "bpe"


class VocabularyOptions(Options, section="The vocabulary"):
    """Its size, and what it starts with."""

    vocab_size: Annotated[int, Option("Make this many tokens, special tokens included.", "N")] = 32_000
    multiple_of: Annotated[
        int, Option("Round the size up to a multiple of this, such as 64 for a GPU.", "N", between=(1, 2**16))
    ] = 1
    reserved: Annotated[
        int, Option("The last N tokens are spare special ones, to be renamed later.", "N", between=(0, 2**16))
    ] = 0
    alphabet: Annotated[
        Literal["full", "seen"], Option("Start with all 256 bytes, or only with those in the corpus.", "WHICH")
    ] = "full"
    sweep: Annotated[
        Sequence[int], Option("Also write tokenizers of these sizes, and plot tokens against size.", "N,N...")
    ] = ()


class MergingOptions(Options, section="The vocabulary"):
    """These decide which pairs may be merged."""

    min_frequency: Annotated[int, Option("A pair must occur this often to be merged.", "N", between=(0, 2**63))] = 2
    max_token_length: Annotated[int | None, Option("No token has more symbols than this.", "N", between=(1, 2**31))] = (
        64
    )
    whole_characters: Annotated[
        bool, Option("No token mixes part of one character with another character.", negatable=True)
    ] = False


class SplittingOptions(Options, section="Splitting the text"):
    """These decide what the pieces of a text are."""

    preset: Annotated[
        PatternName | Literal["sentencepiece", "characters", "bert", "whitespace"],
        Option("Split and spell the text as the tokenizers of this name do.", "NAME"),
    ] = "multilingual"
    pattern: Annotated[str | None, Option("Split by this pattern, not by that of `preset`.", "REGEX")] = None
    single_digit: Annotated[
        bool, Option("Keep each digit a token of its own, if the preset does not already.", negatable=True)
    ] = False
    prefix_space: Annotated[bool, Option("Put a space before a text that has none.", negatable=True)] = False
    normalize: Annotated[
        Sequence[Literal["nfc", "nfd", "nfkc", "nfkd", "lowercase", "strip-accents"]],
        Option("Normalize the text in these ways, one after another.", "HOW"),
    ] = ()
    special_tokens: Annotated[
        Sequence[str],
        Option("These texts get the first ids, and are never split.", "TEXT", flag="--special-token"),
    ] = (END_OF_TEXT,)
    added_tokens: Annotated[
        Sequence[str],
        Option("These texts are never split, but are not special: decoding keeps them.", "TEXT", flag="--added-token"),
    ] = ()
    chat_template: Annotated[
        StrPath | None,
        Option(f"Store this chat template, {CHATML} or a Jinja file, and add its control tokens.", "FILE"),
    ] = None
    bos_token: Annotated[str | None, Option("This special token starts a text.", "TEXT")] = None
    eos_token: Annotated[str | None, Option("This special token ends a text.", "TEXT")] = None
    pad_token: Annotated[str | None, Option("This special token is for padding.", "TEXT")] = None
    unk_token: Annotated[str | None, Option("This special token stands for symbols that have no token.", "TEXT")] = None


class StoredOptions(Options, section="Settings to store in the file"):
    """These change nothing that is learned."""

    add_bos: Annotated[bool, Option("Store a template that puts `bos_token` before each text.", negatable=True)] = False
    add_eos: Annotated[bool, Option("Store a template that puts `eos_token` after each text.", negatable=True)] = False
    truncation: Annotated[int | None, Option("Store truncation to this many tokens.", "N")] = None
    model_max_length: Annotated[
        int | None, Option("Store how many tokens the model takes at most. This cuts nothing.", "N", between=(1, 2**31))
    ] = None
    bpe_dropout: Annotated[
        float | None, Option("Store this probability of skipping each merge.", "P", between=(0, 1))
    ] = None


class SuperwordOptions(Options, section="Superwords"):
    """For tokens that span several words."""

    superwords: Annotated[bool, Option("Also learn tokens across spaces and punctuation.", negatable=True)] = False
    superword_start: Annotated[
        float,
        Option("This share of the vocabulary is made before superwords.", "SHARE", between=(0, 1), needs="superwords"),
    ] = 0.8
    superword_max_words: Annotated[
        int, Option("No token has more words than this.", "N", between=(1, 2**31), needs="superwords")
    ] = 4
    superword_sample_mb: Annotated[
        float, Option("Learn superwords from this much text.", "MB", between=(0.001, 4000), needs="superwords")
    ] = 200.0
    superword_pattern: Annotated[
        str | None,
        Option("Split by this wider pattern. By default the text is split at digits.", "REGEX", needs="superwords"),
    ] = None


class MixOptions(Options, section="Mixing languages"):
    """How much each group of the corpus counts."""

    group_weights: Annotated[
        Mapping[str, float],
        Option("A group counts this many times.", "GROUP=WEIGHT", example="hi=3", flag="--group-weight"),
    ] = dataclasses.field(default_factory=dict)
    temperature: Annotated[
        float,
        Option("Each group counts as its size to the power 1/T, so higher is more even.", "T", between=(0.1, 1000)),
    ] = 1.0
    fair: Annotated[
        StrPath | None, Option("Serve the language that is worst off on the parallel text in this folder.", "SUITE_DIR")
    ] = None
    fair_share: Annotated[
        float, Option("This share of the merges is chosen by `fair`.", "SHARE", between=(0, 1), needs="fair")
    ] = 0.75


class SamplingOptions(Options, section="Sampling"):
    """For a corpus that is larger than it needs to be."""

    sample_ratio: Annotated[float | None, Option("Use only this share of the documents.", "R")] = 1.0
    seed: Annotated[int, Option("This seed decides which documents are in the sample.", "N")] = 0


class RecipeOptions(
    AlgorithmOptions,
    VocabularyOptions,
    MergingOptions,
    SplittingOptions,
    StoredOptions,
    SuperwordOptions,
    MixOptions,
    SamplingOptions,
):
    """Every option that affects the trained tokenizer."""
