"""BERT's folders load as in transformers 5, and a copy behaves as its original under transformers 4.57 and 5."""

import itertools
import json
from pathlib import Path

import outside
import pytest
from documents import document, write
from generated_folders import OBSERVER, ROLES, TEXTS, observed
from support import SUITE, run_with

import pairsmith
from pairsmith.folders.side_files import FILES

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")
PUBLISHED = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/all-mpnet-base-v2",
)
MORE_TEXTS = [*TEXTS, "Héllo [MASK] 中文 [UNK][SEP]", *(text[:200] for text in SUITE.values())]
SETTINGS = ("roles", "all_special", "keys", "around", "padding_side", "model_max_length")


@pytest.fixture(scope="module")
def download(fetch):
    from huggingface_hub import snapshot_download

    return lambda name: Path(
        fetch(lambda: snapshot_download(name, allow_patterns=["tokenizer.json", "vocab.txt", *FILES]))
    )


def in_both_versions(fetch, folders):
    data = {"folders": list(map(str, folders)), "texts": MORE_TEXTS, "roles": ROLES}
    runs = [(fetch(outside.transformers_4), "4.57"), ("", "5.")]
    return [run_with(packages, OBSERVER, data | {"version": version}) for packages, version in runs]


def as_pairsmith_sees(tok):
    seen = observed(tok)
    ids = tok.encode_batch(MORE_TEXTS).tolist()
    return seen | {"ids": ids, "without_special": tok.decode_batch(ids, skip_special=True)}


def part(seen, names):
    return {name: seen[name] for name in names}


def swaps(folder):
    return "transformers-swaps-pattern" in {finding.code for finding in pairsmith.check(folder).warnings}


def test_published_folders_and_their_copies(fetch, download, tmp_path):
    copies = {download(name): tmp_path / name for name in PUBLISHED}
    for folder, copy in copies.items():
        pairsmith.load(folder).save(copy)
    in_4, in_5 = in_both_versions(fetch, [*copies, *copies.values()])
    for folder, copy in copies.items():
        ours = as_pairsmith_sees(pairsmith.load(folder))
        assert ours == part(in_5[str(folder)], ours) == as_pairsmith_sees(pairsmith.load(copy)), copy
        assert not swaps(folder)
        assert in_4[str(copy)] == in_4[str(folder)], copy
        # 5 takes DistilBERT's folder, which names no class, for BERT's. The copy names the class that 4.57 takes.
        from_4 = part(in_4[str(folder)], ("class", "keys")) if "distilbert" in copy.name else {}
        assert in_5[str(copy)] == in_5[str(folder)] | from_4, copy


def test_the_class_stays_only_where_it_normalizes_as_the_file_does(fetch, download, tmp_path):
    """The file is cased: it keeps capitals and accents, and puts spaces around Chinese characters."""
    cased = json.loads((download("google-bert/bert-base-cased") / "tokenizer.json").read_bytes())
    cased["model"]["vocab"] = dict(itertools.islice(cased["model"]["vocab"].items(), 3000))
    cases = [
        ({"do_lower_case": False}, {}, True),
        ({"do_lower_case": False, "strip_accents": False, "unk_token": "[UNK]"}, {}, True),
        ({"do_lower_case": True}, {}, False),
        ({}, {}, False),
        ({"do_lower_case": False, "strip_accents": True}, {}, False),
        ({"do_lower_case": False, "tokenize_chinese_chars": False}, {}, False),
        ({"do_lower_case": False}, {"max_input_chars_per_word": 4}, False),
        ({"do_lower_case": False, "unk_token": "[PAD]"}, {}, False),
    ]
    for at, (settings, options, _) in enumerate(cases):
        write(tmp_path / f"{at}/tokenizer.json", cased | {"model": cased["model"] | options})
        write(tmp_path / f"{at}/tokenizer_config.json", {"tokenizer_class": "BertTokenizer"} | settings)
        pairsmith.load(tmp_path / str(at)).save(tmp_path / f"copy{at}")
    in_4, in_5 = in_both_versions(fetch, tmp_path.iterdir())
    for at, (_, _, is_kept) in enumerate(cases):
        folder, copy = str(tmp_path / str(at)), str(tmp_path / f"copy{at}")
        ids = pairsmith.load(folder).encode_batch(MORE_TEXTS).tolist()
        assert (in_5[folder]["ids"] == ids) == (in_5[copy]["class"] == "BertTokenizer") == is_kept, at
        assert swaps(folder) != is_kept, at
        for seen in (in_4, in_5):
            assert seen[copy]["ids"] == ids and part(seen[copy], SETTINGS) == part(seen[folder], SETTINGS), at


def test_a_class_of_another_algorithm_is_not_kept(tmp_path):
    write(tmp_path / "tokenizer.json", document())
    write(tmp_path / "tokenizer_config.json", {"tokenizer_class": "BertTokenizer"})
    pairsmith.load(tmp_path).save(tmp_path / "copy")
    assert swaps(tmp_path) and not swaps(tmp_path / "copy")
