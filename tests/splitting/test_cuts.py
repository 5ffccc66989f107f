"""Cutting a text where the derived tables allow it changes nothing."""

import itertools
import random

import pytest
from generated import BEHAVIORS, Case, ours, random_pattern, seeds
from support import SUITE, random_text

from pairsmith.corpus.blocks import Block
from pairsmith.errors import PatternError
from pairsmith.native.texts import Texts
from pairsmith.patterns import well_known
from pairsmith.patterns.pattern import compile_pattern
from pairsmith.splitting import cuts, stages
from pairsmith.splitting.splitter import Splitter


def sure_places(table, data):
    between = {at for at in range(1, len(data)) if table.between[data[at - 1], data[at]]}
    return sorted(between | {at for at in range(1, len(data) - 1) if table.before[data[at], data[at + 1]]})


def check_cuts(chain, texts):
    """Each cut alone, and all at once. Returns how many there were."""
    table, splitter = cuts.sure_cuts(chain), Splitter(None, stages.chain(chain), b"")

    def pieces(data, places):
        spans = (data[start:end] for start, end in itertools.pairwise([0, *places, len(data)]))
        return [piece[0] for span in spans for piece in splitter.split(span, 0)]

    count = 0
    for data in texts:
        places, whole = sure_places(table, data), pieces(data, [])
        for chosen in [places, *([place] for place in places)]:
            assert pieces(data, chosen) == whole, (data, chosen)
        count += len(places)
    return count


def random_bytes(rng, bits):
    """Mostly text; sometimes with a byte left out, so that it is not UTF-8."""
    data = "".join(rng.choices(bits, k=rng.randint(2, 10))).encode()
    gone = rng.randrange(len(data) * 5 + 1)
    return data[:gone] + data[gone + 1 :]


@pytest.mark.parametrize("name", well_known.NAMED)
def test_the_cuts_of_published_patterns_hold_for_every_short_text(name):
    texts = ("".join(text).encode() for text in itertools.product(" \nsL'1.é", repeat=4))
    assert check_cuts([stages.SplitStage(compile_pattern(well_known.NAMED[name]))], texts) > 2000


def random_stage(rng, mapped):
    simple = [r"\s", r"\s+", " ", "a", "ab", r"\p{N}", r"\p{N}{1,3}", r"\p{L}+", r" ?\p{L}+", r"\S+", "[^a]", "é+"]
    source = rng.choice(
        [rng.choice(simple), rng.choice([*well_known.NAMED.values()]), *[random_pattern(rng, True, 1)] * 2]
    )
    try:
        pattern = compile_pattern(source, mapped)
    except PatternError:
        return random_stage(rng, mapped)
    return stages.SplitStage(pattern, rng.choice(["Isolated", *BEHAVIORS]), rng.random() < 0.3)


@pytest.mark.parametrize("seed", seeds(300))
def test_the_cuts_of_generated_chains_hold(seed):
    rng = random.Random(seed)
    mapped_from = rng.randint(1, 6)
    chain = [random_stage(rng, at >= mapped_from) for at in range(rng.choice([1, 1, 2, 2, 3]))]
    bits = [*" ab1", *(random_text(rng, 1) for _ in range(6))]
    check_cuts(chain, [random_bytes(rng, bits) for _ in range(60)])


def ids_in_parts(engine, job, data, places):
    ids = []
    for start, end in itertools.pairwise([0, *places, len(data)]):
        part = Texts()
        part.append(data[start:end], start > 0)
        ids += engine.encode_block(Block(part, str, unfinished=end < len(data)), job).tokens.array("u4").tolist()
    return ids


def check_division(tok, text, special="match"):
    """At each place that the divider gives, alone and all at once. Returns how many there were."""
    engine, job = tok.engine, tok.engine.job(True, special, "drop")
    places = sorted({engine.pipeline.divider(text, start) for start in range(len(text))} - {-1})
    whole = tok.encode(text, special=special, unknown="drop")
    for chosen in [places, *([place] for place in places)]:
        assert ids_in_parts(engine, job, text, chosen) == whole, (text, chosen)
    return len(places)


@pytest.mark.parametrize("seed", seeds(200))
def test_dividing_a_document_changes_no_id(seed):
    case = Case(f"divide {seed}")
    tok = ours(case.document)
    for _ in range(12):
        text = case.text(16)
        check_division(tok, text.encode() if case.chance() else text, case.rng.choice(["match", "text"]))


@pytest.mark.parametrize("name", ["gpt2", "roberta", "smollm2", "modernbert", "mistral", "mistral-legacy", "chain"])
def test_published_tokenizers_divide_in_every_script(name, loaded):
    for language in ("en", "ru", "hi", "python"):
        assert check_division(loaded(name), SUITE[language][:150]) > 0, language
