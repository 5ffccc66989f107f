"""A training report, a tally and the maps of ids that the first release wrote still give the same results."""

import json
from pathlib import Path

import pytest

import pairsmith

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
STORED = Path(__file__).parents[1] / "stored"
CORPUS, REPORT = STORED / "training/corpus.txt", STORED / "training/report.json"
TALLY = STORED / "tallies/corpus.tally"


@pytest.mark.parametrize("source", [CORPUS, TALLY], ids=["text", "tally"])
def test_the_report_gives_the_same_tokenizer(source):
    again, stored = pairsmith.train(source, config=REPORT), pairsmith.load(STORED / "training")
    assert again.spec.model == stored.spec.model and again.special_tokens == stored.special_tokens


def test_the_tally_adds_up_with_a_new_one(tmp_path):
    new = pairsmith.tally(CORPUS, tmp_path / "new.tally", config=REPORT)
    both = pairsmith.tally([TALLY, tmp_path / "new.tally"], tmp_path / "both.tally")
    assert (both["pieces"], both["documents"], both["bytes"]) == (33, 8, 2 * new["bytes"])


def test_the_maps_of_ids_are_the_same(tmp_path):
    old = STORED / "training"
    pairsmith.prune(old, CORPUS, vocab_size=52, output=tmp_path / "p", report=False)
    pairsmith.extend(old, CORPUS, add=4, min_frequency=1, output=tmp_path / "e", report=False)
    for path in (tmp_path / "p/id_map.json", tmp_path / "e/new_tokens.json"):
        assert json.loads(path.read_bytes()) == json.loads((STORED / "id_maps" / path.name).read_bytes())
