import outside
import pytest
import tokenizers
from support import SUITE

import pairsmith


@pytest.fixture
def tiny(tmp_path):
    vocab = ["[UNK]", "walk", "talk", "##ing", "##s", ","]
    theirs = tokenizers.Tokenizer(tokenizers.models.WordPiece({token: id_ for id_, token in enumerate(vocab)}))
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    theirs.add_special_tokens(["[UNK]"])
    theirs.save(str(tmp_path / "tiny.json"))
    return tmp_path / "tiny.json"


def test_the_prefix_is_no_part_of_a_length_and_an_unknown_word_is_lost(tiny):
    report = pairsmith.evaluate(tiny, {"en": ["walk, talking walks walked"]})  # walk , talk ##ing walk ##s [UNK]
    (result,) = report.results
    row = result.rows["en"]
    assert (row.tokens, row.unknown_tokens, row.missing, row.whole_word_ratio) == (7, 1, 1, 0.25)
    assert row.byte_fragmentation_ratio == round(2 / 7, 3)  # the comma and ##s
    assert result.overall.tokens_by_length == {1: 2, 3: 1, 4: 2}
    assert (result.avg_token_length_chars, result.max_token_length_chars) == (2.6, 4)
    assert result.overall.tokens_by_script == {"Latin": 4, "Punctuation and symbols": 1, "Special": 1}
    assert report.verdict.headline == "This tokenizer loses text in English."


def test_merge_steps_are_left_out_and_the_report_opens_again(tiny, small, cli, tmp_path):
    report = pairsmith.evaluate(tiny, {"en": ["walk"]})
    stored = report.to_dict()
    assert (stored["algorithm"], stored["overall"]["merge_step_tokens"]) == ("WordPiece", None)
    assert "algorithm" not in pairsmith.evaluate(small, {"en": ["walk"]}).to_dict()
    report.save(tmp_path / "saved")
    assert pairsmith.evaluate(tmp_path / "saved/report.json").to_dict() == stored
    shown = cli("eval", tmp_path / "saved/report.json")
    assert shown.status == 0 and "Vocabulary used" in shown.out and "merge" not in shown.out


@pytest.mark.parametrize("name", outside.WORDPIECE)
def test_berts_counts_are_those_of_tokenizers(name, real):
    theirs = tokenizers.Tokenizer.from_file(str(real(name)))
    (result,) = pairsmith.evaluate(real(name)).results
    for language in result.suite.parallel:
        encoded = theirs.encode_batch(SUITE[language].splitlines(), add_special_tokens=False)
        tokens = [token for row in encoded for token in row.tokens]
        row = result.rows[language]
        assert (row.tokens, row.unknown_tokens, row.lost_symbols) == (len(tokens), tokens.count("[UNK]"), 0), language
    assert result.findings[0].kind == "unknown"
