"""From tokenizers and a suite to each tokenizer's figures."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import pairsmith
from pairsmith.corpus.corpus import Progress
from pairsmith.evaluation import counting, probes, statistics
from pairsmith.evaluation.counting import Chunk, Counts, Ints
from pairsmith.evaluation.schema import SCHEMA_VERSION, Overall, Result, Row, SpecialToken, SuiteFacts
from pairsmith.evaluation.statistics import Floats, divide, interval, value
from pairsmith.evaluation.suites import Suite, built_in_sample
from pairsmith.evaluation.vocabulary import Vocabulary
from pairsmith.native.parallel import ordered_map
from pairsmith.tokenizer import Tokenizer

_EXAMPLES = 3
_EXAMPLE_CHARS = 700


class Example(NamedTuple):
    text: str
    tokens: list[int]
    """The id, start and end of each token, flat."""
    decoded: str | None
    """None if it is the text."""
    shortened: bool


@dataclass(frozen=True)
class Detail:
    """What the page and the verdict can use while the tokenizer is at hand. No report stores it."""

    vocabulary: Vocabulary
    uses: Ints
    """Of each id, in the suite."""
    examples: dict[str, list[Example]]
    """Each group's first texts."""
    mean_chars_per_token: Floats
    """As `statistics.sums` orders its values."""


def measure(
    tokenizers: list[Tokenizer], suite: Suite, seed: int, threads: int | None, progress: Progress | None
) -> list[tuple[Result, Detail]]:
    vocabularies = [Vocabulary(tok) for tok in tokenizers]
    counts, uses = _count(tokenizers, vocabularies, suite, threads, progress)
    rows: list[dict[str, Row]] = [{} for _ in tokenizers]
    draws: list[dict[str, dict[str, Floats]]] = [{} for _ in tokenizers]
    for name in sorted(suite.groups, key=lambda name: name != suite.english):
        for index, groups in enumerate(counts):
            draws[index][name] = {key: statistics.sums(groups[name][key], seed) for key in _RESAMPLED}
            english = draws[index][suite.english]["tokens"] if suite.english and name in suite.parallel else None
            rows[index][name] = _row(groups[name], draws[index][name], english)
    facts = _suite_facts(suite, seed)
    measured = []
    for tok, vocabulary, used, own_rows, drawn in zip(tokenizers, vocabularies, uses, rows, draws, strict=True):
        rates = [divide(drawn[name]["chars"], drawn[name]["tokens"]) for name in suite.languages]
        detail = Detail(vocabulary, used, _examples(tok, suite), statistics.geometric_mean(np.array(rates)))
        overall = _overall(tok, detail, suite, {name: drawn[name]["tokens"] for name in suite.parallel})
        measured.append((_result(tok, vocabulary, dict(sorted(own_rows.items())), overall, facts), detail))
    return measured


def _count(
    tokenizers: list[Tokenizer],
    vocabularies: list[Vocabulary],
    suite: Suite,
    threads: int | None,
    progress: Progress | None,
) -> tuple[list[dict[str, Counts]], list[Ints]]:
    """For each tokenizer: each group's counts, and the uses of each id."""
    for tok in tokenizers:
        tok.engine  # noqa: B018 (built once, before the threads want it)

    def work(task: tuple[str, list[str]]) -> list[tuple[Counts, NDArray[np.uint32]]]:
        chunk = Chunk(task[1])
        counted = (counting.count_tokens(*pair, chunk) for pair in zip(tokenizers, vocabularies, strict=True))
        return [(chunk.counts | counts, ids) for counts, ids in counted]

    tasks = [(name, texts) for name, group in suite.groups.items() for texts in counting.chunks_of(group)]
    parts: list[dict[str, list[Counts]]] = [defaultdict(list) for _ in tokenizers]
    uses = [np.zeros(tok.vocab_size, np.int64) for tok in tokenizers]
    for done, counted in enumerate(ordered_map(work, tasks, threads)):
        for index, (counts, ids) in enumerate(counted):
            parts[index][tasks[done][0]].append(counts)
            np.add.at(uses[index], ids, 1)
        if progress:
            progress("Measuring", done + 1, len(tasks), "parts")
    joined = [{name: _joined(chunks) for name, chunks in groups.items()} for groups in parts]
    for name, texts in suite.groups.items():
        if joined[0][name]["marks"].sum() >= joined[0][name]["chars"].sum() / 100:
            pieces = counting.count_pieces(counting.multilingual_pipeline(), texts)
            for groups in joined:
                groups[name]["multilingual_pieces"] = pieces
    return joined, uses


def _joined(chunks: list[Counts]) -> Counts:
    return {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}


_RESAMPLED = ("chars", "tokens", "words", "partial", "whole_words", "letter_words")


def ratio(above: float, below: float) -> float | None:
    return round(above / below, 3) if below else None


def _row(counts: Counts, draws: dict[str, Floats], english: Floats | None) -> Row:
    total = {key: int(values.sum()) for key, values in counts.items()}
    spaced = 2 * total["unspaced"] <= total["letters"]
    nothing = np.full_like(draws["tokens"], np.nan)
    drawn = {
        "chars_per_token": divide(draws["chars"], draws["tokens"]),
        "tokens_per_word": divide(draws["tokens"], draws["words"]),
        "tokens_relative_to_english": nothing if english is None else divide(draws["tokens"], english),
        "partial_character_ratio": divide(draws["partial"], draws["tokens"]),
        "whole_word_ratio": divide(draws["whole_words"], draws["letter_words"]) if spaced else nothing,
    }
    return Row(
        chars=total["chars"],
        bytes=total["bytes"],
        tokens=total["tokens"],
        words=total["words"],
        chars_per_token=value(drawn["chars_per_token"]),
        bytes_per_token=ratio(total["bytes"], total["tokens"]),
        tokens_per_word=value(drawn["tokens_per_word"]),
        byte_fragmentation_ratio=ratio(total["short"], total["tokens"]),
        texts=len(counts["chars"]),
        tokens_per_word_meaningful=spaced,
        tokens_relative_to_english=value(drawn["tokens_relative_to_english"]),
        partial_character_ratio=value(drawn["partial_character_ratio"]),
        whole_word_ratio=value(drawn["whole_word_ratio"]),
        unknown_tokens=total["unknown"],
        lost_symbols=total["lost"],
        round_trips=not total["changed"],
        changed_texts=total["changed"],
        ceiling_chars_per_token=ratio(total["chars"], total["pieces"]),
        multilingual_ceiling_chars_per_token=ratio(total["chars"], total.get("multilingual_pieces", 0)),
        removed_chars=total["removed"],
        altered_chars=total["altered"],
        intervals=_intervals(drawn, len(counts["chars"])),
    )


def _intervals(drawn: dict[str, Floats], texts: int) -> dict[str, tuple[float, float]]:
    enough = texts >= statistics.FEWEST_TEXTS
    return {key: bounds for key, draws in drawn.items() if enough and (bounds := interval(draws))}


def _overall(tok: Tokenizer, detail: Detail, suite: Suite, costs: dict[str, Floats]) -> Overall:
    """`costs` has the tokens of each parallel language."""
    vocabulary, used = detail.vocabulary, detail.uses > 0
    drawn = {"mean_chars_per_token": detail.mean_chars_per_token}
    if costs:
        drawn["gini"] = statistics.gini(np.array(list(costs.values())))
    return Overall(
        mean_chars_per_token=value(drawn["mean_chars_per_token"]),
        gini=value(drawn["gini"]) if costs else None,
        worst_language=max(costs, key=lambda name: costs[name][0], default=None),
        renyi_efficiency=statistics.renyi_efficiency(detail.uses, vocabulary.size),
        tokens_used=int(used.sum()),
        vocabulary_use=ratio(int(used.sum()), vocabulary.size) or 0.0,
        merge_step_tokens=vocabulary.merge_steps(used),
        tokens_by_script=vocabulary.by_script(),
        tokens_by_length=vocabulary.by_length(),
        digits=probes.digit_grouping(tok, vocabulary),
        python=probes.python_edges(tok, built_in_sample("python")),
        intervals=_intervals(drawn, min(len(suite.groups[name]) for name in suite.languages)),
    )


def _examples(tok: Tokenizer, suite: Suite) -> dict[str, list[Example]]:
    examples: dict[str, list[Example]] = {name: [] for name in suite.groups}
    for name, group in suite.groups.items():
        texts = [text[:_EXAMPLE_CHARS] for text in group[:_EXAMPLES]]
        tokens, bounds, _ = counting.locate(tok, texts)
        flat = np.column_stack([tokens["id"], tokens["start"], tokens["end"]])
        for text, whole, (start, end) in zip(texts, group, pairwise(bounds.tolist()), strict=False):
            own = flat[start:end].ravel().tolist()
            decoded = tok.decode(own[::3])
            examples[name].append(Example(text, own, None if decoded == text else decoded, text != whole))
    return examples


def _suite_facts(suite: Suite, seed: int) -> SuiteFacts:
    return SuiteFacts(
        name=suite.name,
        built_in=suite.built_in,
        fingerprint=suite.fingerprint(),
        english=suite.english,
        parallel=suite.parallel,
        samples=suite.samples,
        seed=seed,
        notes=suite.notes,
    )


def _result(
    tok: Tokenizer, vocabulary: Vocabulary, rows: dict[str, Row], overall: Overall, suite: SuiteFacts
) -> Result:
    lengths = vocabulary.symbol_lengths()
    spaced = [row for row in rows.values() if row.tokens_per_word_meaningful]
    return Result(
        schema_version=SCHEMA_VERSION,
        version=pairsmith.__version__,
        name=tok.name,
        vocab_size=tok.vocab_size,
        avg_token_length_chars=round(float(lengths.sum() / max(len(lengths), 1)), 1),
        max_token_length_chars=int(lengths.max(initial=0)),
        single_byte_tokens=overall.tokens_by_length.get(1, 0),
        special_tokens=[SpecialToken(text, id_) for text, id_ in tok.special_tokens.items()],
        compression_ratio_chars_per_token=ratio(
            sum(row.chars for row in rows.values()), sum(row.tokens for row in rows.values())
        ),
        fertility_tokens_per_word=ratio(sum(row.tokens for row in spaced), sum(row.words for row in spaced)),
        headline_source="suite",
        suite=suite,
        overall=overall,
        per_language_evaluation=rows,
    )
