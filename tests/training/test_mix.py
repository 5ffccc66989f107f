import json

import pytest
from support import SUITE

import pairsmith
from pairsmith.errors import UsageError

pytestmark = pytest.mark.filterwarnings("ignore:.*llama.cpp")

NAMES = ("en", "hi", "ru")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus/hi").mkdir(parents=True)
    for name, path in zip(NAMES, ("en.txt", "hi/part.txt", "ru.txt"), strict=True):
        (tmp_path / "corpus" / path).write_text(SUITE[name], encoding="utf-8")
    return tmp_path / "corpus"


def repeated(*times, **options):
    texts = [SUITE[name] for name, count in zip(NAMES, times, strict=True) for _ in range(count)]
    return pairsmith.train(texts=texts, vocab_size=600, **options).vocab


@pytest.mark.parametrize("options", [{}, {"superwords": True}, {"alphabet": "seen"}])
@pytest.mark.parametrize("weights", [(1, 1, 1), (1, 3, 2), (2, 0, 1)])
def test_a_weight_is_that_many_copies_of_the_group(folder, weights, options):
    tok = pairsmith.train(folder, vocab_size=600, group_weights=dict(zip(NAMES, weights, strict=True)), **options)
    assert tok.vocab == repeated(*weights, **options)


def test_fractional_weights(folder):
    tok = pairsmith.train(folder, vocab_size=600, group_weights={"en": 0.25, "hi": 1.5}, min_frequency=1)
    assert tok.vocab == repeated(1, 6, 4, min_frequency=4)


def test_groups_from_a_field_on_the_command_line(cli, tmp_path):
    records = "".join(json.dumps({"text": SUITE[name], "lang": name}) + "\n" for name in NAMES)
    (tmp_path / "corpus.jsonl").write_text(records)
    options = ["--vocab-size", 600, "--group-field", "lang", "--group-weight", "hi=3", "--group-weight", "ru=2"]
    assert cli("train", tmp_path / "corpus.jsonl", "-o", tmp_path / "out", *options).status == 0
    assert pairsmith.load(tmp_path / "out").vocab == repeated(1, 3, 2)


def test_temperature_evens_the_shares_and_the_report_gives_them(folder, tmp_path):
    (folder / "en.txt").write_text(SUITE["en"] * 100, encoding="utf-8")
    tok = pairsmith.train(folder, vocab_size=600, temperature=2, output=tmp_path / "out")
    groups = json.loads((tmp_path / "out/report.json").read_bytes())["notes"]["groups"]
    roots = {name: (len(SUITE[name].encode()) * (100 if name == "en" else 1)) ** 0.5 for name in NAMES}
    for name in NAMES:
        assert groups[name]["share"] == pytest.approx(roots[name] / sum(roots.values()), abs=1e-4)
    assert tok.count(SUITE["hi"]) < pairsmith.train(folder, vocab_size=600).count(SUITE["hi"])


def test_a_weight_for_no_group_is_refused_before_counting(folder):
    with pytest.raises(UsageError, match=r"'de'.*groups are en, hi, ru"):
        pairsmith.train(folder, group_weights={"de": 2}, progress=lambda *_: pytest.fail("work began"))


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        *((["--group-weight", entry], 2) for entry in ("hi", "hi=x", "hi=-1", "hi=nan", "hi=inf")),
        (["--temperature", "0"], 2),
        ([argument for name in NAMES for argument in ("--group-weight", f"{name}=0")], 1),
    ],
)
def test_bad_mixes(cli, folder, tmp_path, arguments, status):
    result = cli("train", folder, "-o", tmp_path / "out", *arguments)
    assert result.status == status and "error: " in result.err
