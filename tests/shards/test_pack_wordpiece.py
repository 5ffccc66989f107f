import json

import numpy as np
import outside
import pytest
import tokenizers
from support import SUITE

import pairsmith

pytestmark = pytest.mark.filterwarnings("ignore::pairsmith.PairsmithWarning")


@pytest.mark.parametrize("name", outside.WORDPIECE)
@pytest.mark.parametrize("template", [False, True])
def test_berts_documents_end_with_one_sep(name, template, real, tmp_path):
    theirs, texts = tokenizers.Tokenizer.from_file(str(real(name))), list(SUITE.values())
    rows = [row.ids if template else row.ids[1:] for row in theirs.encode_batch(texts)]  # [CLS] ... [SEP]
    pairsmith.pack(real(name), output=tmp_path, texts=texts, format="npy", template=template, unknown="keep")
    ids = [id_ for row in rows for id_ in row]
    assert np.load(tmp_path / "train_000000.npy").tolist() == ids
    manifest = json.loads((tmp_path / "manifest.json").read_bytes())
    assert manifest["unknown_tokens"] == ids.count(theirs.token_to_id("[UNK]")) > 0


def test_an_unknown_word_counts_with_all_its_characters(real, tmp_path):
    """One token in 200 would pass, but this one stands for 101 characters."""
    with pytest.raises(pairsmith.PairsmithError, match=r"1 of 200 tokens .* in place of 101 symbols"):
        pairsmith.pack(real("bert"), output=tmp_path, texts=["cat " * 198 + "x" * 101], format="npy")


@pytest.mark.parametrize("name", outside.WORDPIECE)
def test_count_and_show(name, real, cli, tmp_path):
    text = "Unaffable tokenizers, 中文 𒀀 ##ing"
    (tmp_path / "a.txt").write_bytes(text.encode())
    expected = tokenizers.Tokenizer.from_file(str(real(name))).encode(text)
    counted = json.loads(cli("count", real(name), tmp_path / "a.txt", "--json", "--template").out)
    assert (counted["tokens"], counted["unknown_tokens"]) == (len(expected.ids), expected.tokens.count("[UNK]"))
    *lines, _ = filter(None, cli("show", real(name), text).out.splitlines())
    assert " ".join(lines[::2]).split() == expected.tokens
    assert " ".join(lines[1::2]).split() == list(map(str, expected.ids))
