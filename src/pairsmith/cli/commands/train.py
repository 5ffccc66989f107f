from typing import Annotated

from pairsmith.cli.learning import MaxTokenLength, MinFrequency, SampleRatio, Seed, Suite, WholeCharacters
from pairsmith.cli.options import Force, Options, OutputFolder, Paths
from pairsmith.cli.parameters import Option
from pairsmith.cli.reading import reading_options
from pairsmith.cli.resources import resource_options
from pairsmith.cli.terminal import progress_bar, say
from pairsmith.errors import UsageError

_PRESETS = "multilingual (default), llama3, gpt2, cl100k, o200k, qwen2 or whitespace."


def training_options(
    preset: Annotated[str | None, Option(metavar="NAME", help=_PRESETS)] = None,
    vocab_size: Annotated[int | None, Option(metavar="N", help="Special tokens included. Default: 32000.")] = None,
    min_frequency: MinFrequency = None,
    max_token_length: MaxTokenLength = None,
    single_digit: Annotated[bool | None, Option(help="Keep each digit a token of its own.")] = None,
    bpe_dropout: Annotated[float | None, Option(metavar="P", help="Store this dropout in the file.")] = None,
    sample_ratio: SampleRatio = None,
    seed: Seed = None,
    special_tokens: Annotated[
        list[str] | None, Option("--special-token", metavar="TEXT", help="Repeat for more. Default: <|endoftext|>.")
    ] = None,
    pattern: Annotated[str | None, Option(metavar="REGEX", help="Split by this, not by the preset's pattern.")] = None,
    prefix_space: Annotated[bool | None, Option(help="Put a space before each text.")] = None,
    normalize: Annotated[
        list[str] | None, Option(metavar="HOW", help="nfc, nfd, nfkc, nfkd, lowercase or strip-accents. Repeatable.")
    ] = None,
    alphabet: Annotated[str | None, Option(metavar="WHICH", help="full (all 256 bytes; default) or seen.")] = None,
    bos_token: Annotated[str | None, Option(metavar="TEXT", help="The token that starts a text.")] = None,
    eos_token: Annotated[str | None, Option(metavar="TEXT", help="The token that ends a text.")] = None,
    pad_token: Annotated[str | None, Option(metavar="TEXT", help="The padding token.")] = None,
    unk_token: Annotated[str | None, Option(metavar="TEXT", help="The token for unseen symbols.")] = None,
    add_bos: Annotated[bool | None, Option(help="Store a template that puts BOS before each text.")] = None,
    add_eos: Annotated[bool | None, Option(help="Store a template that puts EOS after each text.")] = None,
    truncation: Annotated[int | None, Option(metavar="N", help="Store truncation to N tokens in the file.")] = None,
) -> None: ...


def _weights(entries: list[str] | None) -> dict[str, str]:
    weights: dict[str, str] = {}
    for entry in entries or ():
        group, sign, weight = entry.rpartition("=")
        if not sign:
            raise UsageError("--group-weight takes GROUP=WEIGHT, as in hi=3")
        if weights.setdefault(group, weight) != weight:
            raise UsageError(f"--group-weight gives {group!r} two weights, {weights[group]} and {weight}")
    return weights


def vocabulary_options(
    whole_characters: WholeCharacters = None,
    superwords: Annotated[bool | None, Option(help="End with merges across spaces and punctuation.")] = None,
    superword_start: Annotated[
        float | None, Option(metavar="SHARE", help="The share of the vocabulary that comes first. Default: 0.8.")
    ] = None,
    superword_max_words: Annotated[int | None, Option(metavar="N", help="Words in a token. Default: 4.")] = None,
    superword_sample_mb: Annotated[
        float | None, Option(metavar="MB", help="The text to learn superwords from. Default: 200.")
    ] = None,
    superword_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="The wider pattern. Default: split at digits only.")
    ] = None,
    group_field: Annotated[
        str | None, Option(metavar="NAME", help="The field with each record's group. Default: groups by path.")
    ] = None,
    group_weights: Annotated[
        list[str] | None, Option("--group-weight", metavar="GROUP=W", help="Count a group W times. Repeatable.")
    ] = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Groups count as size ** (1/T). Default: 1, as they are.")
    ] = None,
    fair: Annotated[
        str | None, Option(metavar="SUITE_DIR", help="Serve the language that is worst off on this parallel text.")
    ] = None,
    fair_share: Annotated[
        float | None, Option(metavar="SHARE", help="The share of merges that go to fairness. Default: 0.75.")
    ] = None,
    sweep: Annotated[
        str | None, Option(metavar="N,N...", help="Also write these sizes, and plot tokens against size.")
    ] = None,
    sweep_suite: Suite = None,
) -> None: ...


def _parsed(given: Options) -> Options:
    if "group_weights" in given:
        given["group_weights"] = _weights(given["group_weights"])
    if "sweep" in given:
        given["sweep"] = [size.strip() for size in given["sweep"].split(",")]
    return given


def command(
    paths: Paths,
    output: OutputFolder,
    *,
    training: Annotated[Options, training_options],
    vocabulary: Annotated[Options, vocabulary_options],
    config: Annotated[str | None, Option(metavar="FILE", help="Options as JSON, or a report.json. Flags win.")] = None,
    reading: Annotated[Options, reading_options],
    resources: Annotated[Options, resource_options],
    no_report: Annotated[bool, Option("--no-report", help="Write the tokenizer only.")] = False,
    force: Force = False,
) -> None:
    """Train a tokenizer, and write it with its report."""
    from pairsmith.training.api import train_and_write

    with progress_bar() as progress:
        given = training | _parsed(vocabulary) | reading | resources | {"progress": progress}
        run, report = train_and_write(paths, None, output, config, not no_report, force, given)
    if report:
        from pairsmith.cli.report_display import print_report

        print_report(report)
    size = f"{run.totals.bytes / 1e6:,.1f} MB"
    say(f"Wrote {run.tokenizer.vocab_size:,} tokens to {output}, from {size} in {run.seconds:.1f} s")
