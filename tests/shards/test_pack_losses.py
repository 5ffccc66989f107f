"""What `pack` and `count` do with special tokens' text and with unknown tokens."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tokenizers
from scale_support import contents, documents, ids_in, shrink, write_jsonl
from support import SUITE, random_text

import pairsmith
from pairsmith import PairsmithError, PairsmithWarning
from pairsmith.shards import unknown

END = "<|endoftext|>"
CHAT = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nHello<|im_end|>\n"
PLAIN = [f"Plain document {number}." for number in range(3000)]
FORMATTED = "seems to be formatted.*separator=.*special="

CODE = f'''END = "{END}"
PROMPT = """{CHAT}"""
def clean(text):  # the model may write {END} too
    return text.replace("{END}", "\\n{END}\\n")
'''


@pytest.fixture(scope="module")
def chatty(small):
    return small.with_special_tokens(["<|im_start|>", "<|im_end|>", "<s>", "</s>"])


def written(folder, content):
    if isinstance(content, list):
        return write_jsonl(folder / "late.jsonl", content)
    (folder / "late.txt").write_bytes(content.encode())
    return folder / "late.txt"


@pytest.mark.parametrize(
    "content",
    [
        f"One.\n{END}\nTwo.\n{END}\n",
        f"One\r\n{END}\r\nTwo",
        f"One.{END}Two.",
        f"One. {END} Two. {END} Three.",
        f"one{END}two{END}three",
        f" {END} ".join(["a few words"] * 30),
        "<s> one </s>\n<s> two </s>\n",
        CHAT,
        [CHAT],
        ["Be kind.\n" + CHAT + "Bye"] * 2,
        ["<s>[INST] Hi [/INST] Hello </s>"] * 3,
        [f"One.{END}", f"Two.{END}\n"],
        [f"one {END}", f"two {END}"],
        [f"{END}One", f"{END}Two"],
        [CHAT if number % 50 == 0 else text for number, text in enumerate(PLAIN)],
        PLAIN + [CHAT] * 6,
    ],
    ids=lambda content: ascii(content)[:40],
)
def test_a_formatted_file_stops_the_work_wherever_it_comes(content, chatty, tmp_path):
    late, early = written(tmp_path, content), write_jsonl(tmp_path / "early.jsonl", PLAIN)
    for files in ([late], [early, late], [late, early]):
        with pytest.raises(PairsmithError, match=rf"late\.\w+, document .*{FORMATTED}"):
            pairsmith.pack(chatty, files, tmp_path / "out", format="npy")
        assert not (tmp_path / "out").exists()
    for call in (chatty.count_files, chatty.encode_files):
        with pytest.raises(PairsmithError, match=FORMATTED):
            call([early, late])
    assert pairsmith.pack(chatty, late, tmp_path / "out", format="npy", special="text")["special_tokens_as_text"]


@pytest.mark.parametrize(
    "content",
    [
        CODE,
        [CODE] * 500,
        f"GPT-2 ends a text with {END} and has no other special token. See `{END}`.",
        f"The token is {END}\n",
        "<p>It was <s>9</s> and <s>8</s> euros.</p>\n" * 50,
        [f"a{END}b"],
        [*PLAIN[:100], f"It ends with{END}", CHAT, END, *PLAIN],
        [f"{text} It mentions {END} in passing." for text in PLAIN],
        [text + END * (number % 100 == 0) for number, text in enumerate(PLAIN)],
    ],
    ids=lambda content: ascii(content)[:40],
)
def test_stray_literals_stay_text_and_are_counted(content, chatty, tmp_path):
    file = written(tmp_path, content)
    manifest = pairsmith.pack(chatty, file, tmp_path / "out", format="npy", eos_position="none")
    literals = sum(map("".join(content).count, chatty.special_tokens))
    assert manifest["special_tokens_as_text"] == chatty.count_files(file)["special_tokens_as_text"] == literals
    ids = ids_in(tmp_path / "out")
    assert chatty.decode(ids) == "".join(content) and not set(ids) & set(chatty.special_tokens.values())


def test_each_answer_to_the_question(cli, small, tmp_path):
    small.save(tmp_path / "tok")
    file = written(tmp_path, f"One.\n{END}\nTwo.\n{END}\n")
    command = ["pack", tmp_path / "tok", file, "--format", "npy", "-o"]
    for refused in (cli(*command, tmp_path / "out"), cli("count", tmp_path / "tok", file)):
        assert refused.status == 1 and f"--separator '{END}'" in refused.err and "--special match" in refused.err
    answers = {("--separator", f"\n{END}\n"): 2, ("--special", "match"): 3, ("--special", "text"): 1}
    for number, (flags, ends) in enumerate(answers.items()):
        assert cli(*command, tmp_path / str(number), *flags).status == 0
        assert ids_in(tmp_path / str(number)).count(0) == ends
    with pytest.raises(PairsmithError, match=FORMATTED):
        small.count_files(file, lines=True)


def test_a_source_file_may_quote_formatted_text(chatty, tmp_path):
    (tmp_path / "example.py").write_text(f'"""It prints:\n\nOne.\n{END}\nTwo.{END}\n"""\n')
    assert chatty.count_files(tmp_path)["special_tokens_as_text"] == 2


def test_a_special_token_of_one_character_is_no_sign(small, tmp_path):
    manifest = pairsmith.pack(small.with_special_tokens("!"), texts=["Go!", "Run!"], output=tmp_path, format="npy")
    assert manifest["special_tokens_as_text"] == 0


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_does_not_depend_on_blocks_or_parts(seed, chatty, tmp_path, monkeypatch):
    rng = random.Random(seed)
    files = [tmp_path / f"{number}.txt" for number in range(3)]
    for file in files:
        texts = (random_text(rng, rng.choice([3, 10, 100])) for _ in range(rng.choice([2, 10, 40])))
        file.write_bytes("\1".join(texts).encode())

    def verdict(**resources):
        try:
            return chatty.count_files(files, separator="\1", **resources)
        except PairsmithError as error:
            return str(error)

    expected = verdict(threads=1)
    with ThreadPoolExecutor(2) as pool:
        for block in (40, 61, 150):
            shrink(monkeypatch, part=400, block=block)
            assert verdict(threads=2) == verdict(executor=pool) == expected


@pytest.mark.filterwarnings("ignore:resuming")
def test_a_run_that_was_stopped_goes_on_or_gives_way_without_force(chatty, tmp_path, monkeypatch):
    shrink(monkeypatch)
    files = [write_jsonl(tmp_path / "early.jsonl", documents(200)), written(tmp_path, f"One.\n{END}\nTwo.\n")]
    for number, answer in enumerate([{"special": "text"}, {"special": "match"}, {"separator": END}]):
        out, fresh, seen = tmp_path / str(number), tmp_path / f"fresh{number}", []
        for _ in range(2):
            with pytest.raises(PairsmithError, match=FORMATTED):
                pairsmith.pack(chatty, files, out, format="npy")
        pairsmith.pack(chatty, files, out, format="npy", progress=lambda *at, seen=seen: seen.append(at), **answer)
        assert (seen[0][1] > seen[0][2] / 2) == (answer == {"special": "text"})
        pairsmith.pack(chatty, files, fresh, format="npy", **answer)
        assert contents(out) == contents(fresh)


@pytest.fixture(scope="module")
def english():
    return pairsmith.train(texts=[SUITE["en"]], preset="whitespace", alphabet="seen", vocab_size=200)


def test_unknown_tokens_are_counted_and_many_stop_pack(cli, english, tmp_path):
    english.save(tmp_path / "tok")
    file = written(tmp_path, SUITE["hi"])
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tok/tokenizer.json")).encode(SUITE["hi"])
    expected = theirs.tokens.count("[UNK]")
    counted = cli("count", tmp_path / "tok", file, "--json")
    assert json.loads(counted.out)["unknown_tokens"] == expected and f"{expected:,} of" in counted.err
    command = ["pack", tmp_path / "tok", file, "-o", tmp_path / "out", "--format", "npy", "--json"]
    refused = cli(*command)
    assert refused.status == 1 and "--unknown keep" in refused.err and not (tmp_path / "out").exists()
    assert json.loads(cli(*command, "--unknown", "keep").out)["unknown_tokens"] == expected


def test_a_few_unknown_tokens_are_counted_on_every_path(english, tmp_path, monkeypatch):
    shrink(monkeypatch)
    file = write_jsonl(tmp_path / "a.jsonl", [SUITE["en"] + " ж"] * 30)
    with pytest.warns(PairsmithWarning, match="30 of"), ThreadPoolExecutor(2) as pool:
        for name, way in {"here": {}, "there": {"executor": pool}}.items():
            assert pairsmith.pack(english, file, tmp_path / name, format="npy", **way)["unknown_tokens"] == 30
            assert english.count_files(file, **way)["unknown_tokens"] == 30


def test_one_unknown_token_for_a_long_run_weighs_as_the_run(english, tmp_path):
    english.save(tmp_path)
    document = json.loads((tmp_path / "tokenizer.json").read_bytes())
    document["model"]["fuse_unk"] = True
    Path(tmp_path, "tokenizer.json").write_text(json.dumps(document))
    with pytest.raises(PairsmithError, match=r"1 of .* in place of 500 symbols"):
        pairsmith.pack(tmp_path, texts=[SUITE["en"], "中" * 500], output=tmp_path / "out", format="npy")


def test_a_tokenizer_that_does_not_fit_stops_an_endless_corpus(english, tmp_path):
    drawn = []
    texts = iter(lambda: drawn.append(1) or SUITE["hi"], None)
    with pytest.raises(PairsmithError, match="so far"):
        pairsmith.pack(english, texts=texts, output=tmp_path, format="npy", threads=1)
    assert len(drawn) * len(SUITE["hi"]) < 50 * unknown._SURE_COUNT


def test_lines_that_are_only_the_end_token_show_a_formatted_corpus(small, tmp_path):
    (tmp_path / "a.txt").write_text(("A line.\n" * 50 + "<|endoftext|>\n") * 5)
    with pytest.raises(pairsmith.PairsmithError, match="seems to be formatted"):
        small.count_files(tmp_path / "a.txt", lines=True)


def test_one_mention_among_many_files_stays_text(small, tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.md").write_text("Plain." if number else "The end token:\n```\n<|endoftext|>\n```\n")
    assert small.count_files(tmp_path)["special_tokens_as_text"] == 1
