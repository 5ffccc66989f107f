"""Whatever is wrong with a SentencePiece model, a GGUF file or a vocab.txt, it works or gets our error."""

import random
import warnings

import gguf
import pytest
from documents import write
from sentencepiece_support import KINDS, random_model
from support import Floor, seeds

import pairsmith
from pairsmith.spec import alphabet

TEXTS = ["", " ab  a▁é中 <s> ﬁ\n", "abcabc" * 30, b"a\xff\xe4b".decode(errors="replace")]
_BYTES = b"\0\0\x01\x02\x03\x05\x08\x09\n\x12\x15\x18\x1a ab#\x7f\x80\xc3\xe2\xff"


def mutated(rng, data):
    """With a few bytes changed, added or removed, most often near the end, where the settings are."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = len(data) - rng.randrange(min(len(data), rng.choice([30, 400, 10**9])) + 1)
        old, new = rng.choice([(1, 1)] * 15 + [(0, 1), (1, 0), (4, 4), (8, 8), (10**9, 0)])
        data[at : at + old] = bytes(rng.choices(_BYTES, k=new))
    return bytes(data)


def sentencepiece_file(rng, path):
    return random_model(rng, rng.choice(KINDS)).SerializeToString()


def gguf_file(rng, path):
    model = rng.choice(["gpt2", "gemma4", "llama", "t5", "bert"])
    source = random_model(rng, "UNIGRAM")
    texts = list(dict.fromkeys([*(piece.piece for piece in source.pieces), "a", "b", "ab"]))
    texts += sorted(set(alphabet.SYMBOLS if model == "gpt2" else "") - set(texts))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    if 0 < len(charsmap := source.normalizer_spec.precompiled_charsmap) < 5000:  # the writer is slow
        writer.add_precompiled_charsmap(charsmap)
    writer.add_token_list(texts)
    writer.add_token_scores([-rng.randrange(50) / 4 for _ in texts])
    writer.add_token_types([2, 3, 3, *(rng.choice([1] * 20 + [3, 4, 5]) for _ in texts[3:])])
    writer.add_token_merges(["a b"])
    writer.add_tokenizer_pre("qwen2")
    for role, id_ in (("unk", 0), ("bos", 1), ("eos", 2), ("sep", 2)):
        getattr(writer, f"add_{role}_token_id")(id_)
    writer.add_add_bos_token(True)
    writer.add_chat_template("{{ messages }}")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path.read_bytes()


def vocab_txt(rng, path):
    return "\n".join([*"[PAD] [UNK] [CLS] [SEP] [MASK] a b ##a ##b ##c ab é 中 ##ab".split(), ""]).encode()


@pytest.mark.parametrize(
    ("name", "make"), [("m.model", sentencepiece_file), ("m.gguf", gguf_file), ("vocab.txt", vocab_txt)]
)
def test_a_mutated_file_works_or_gets_our_error(tmp_path, name, make):
    with Floor(0.15) as floor, warnings.catch_warnings(action="ignore", category=pairsmith.PairsmithWarning):
        for seed in floor.count(seeds(250)):
            rng = random.Random(seed)
            path = write(tmp_path / name, mutated(rng, make(rng, tmp_path / name)))
            try:
                tok = pairsmith.load(path)
                rows = tok.encode_batch(TEXTS, unknown="drop", threads=1).tolist()
                tok.decode_batch(rows)
                tok.model_inputs(TEXTS[1], special="text", unknown="drop")
                if seed % 25 == 0:
                    tok.save(tmp_path / str(seed))
                    pairsmith.load(tmp_path / str(seed)).encode(TEXTS[1], unknown="drop")
                floor.tested += 1
            except pairsmith.PairsmithError:
                continue
