"""Model folders load as in transformers, and a copy behaves as its original under transformers 4.57 and 5."""

import json
import random
import shutil
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import outside
import pytest
from documents import BYTE_LEVEL, document, write
from generated_folders import OBSERVER, ROLES, SHAPES, TEXTS, observed, write_folder
from support import Floor, run_with, seeds

import pairsmith
from pairsmith.adaptation import caveats
from pairsmith.folders import classes
from pairsmith.folders.side_files import FILES
from pairsmith.splitting import combining_marks

CORPUS = ["hello wordwise worldhello, sowldix hexw " * 5]
SETTINGS = ("padding_side", "truncation_side", "model_max_length", "chat_template", "keys", "roles", "all_special")
SETTINGS += ("around", "german", "spellings")
"""What stays when the vocabulary changes."""
SWAPS, DIFFER = "transformers-swaps-pattern", "transformers-versions-differ"


class Model:
    """A folder, and its saved, extended and pruned copies."""

    def __init__(self, folder, place, copies=("saved", "extended", "pruned")):
        self.folder, self.place = str(folder), place
        with warnings.catch_warnings(action="ignore", category=pairsmith.PairsmithWarning):
            self.tok = tok = pairsmith.load(folder)
            makers = {
                "saved": lambda: tok,
                "extended": lambda: pairsmith.extend(tok, texts=CORPUS, add=3),
                "pruned": lambda: pairsmith.prune(tok, vocab_size=tok.vocab_size - 3),
            }
            self.copies = {str(place / name): makers[name]() for name in copies}
        assert len({copy.vocab_size for copy in self.copies.values()}) == len(copies)
        for path, copy in self.copies.items():
            copy.save(path)
        self.saved = str(place / "saved")
        config, in_5 = tok.spec.config, classes.named(tok.spec.folder.tokenizer_class)
        in_4 = classes.named(config.get("tokenizer_class"))
        self.from_4 = set()
        """What the copies take from a class that only 4.57 uses for the original."""
        if in_4 and in_4 != in_5 and in_4.roles.keys() - config.keys():
            self.from_4 |= {"roles", "all_special", "padded"}
        if in_4 and in_4.padding_side == "left" and "padding_side" not in config:
            self.from_4 |= {"padding_side", "padded"}
        self.warnings = {finding.code for finding in pairsmith.check(folder).warnings}


def in_both_versions(fetch, models):
    folders = [folder for model in models for folder in (model.folder, *model.copies)]
    data = {"folders": folders, "texts": TEXTS, "roles": ROLES}
    runs = [(fetch(outside.transformers_4), "4.57"), ("", "5.")]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda run: run_with(run[0], OBSERVER, data | {"version": run[1]}), runs))


def part(seen, names):
    return {name: seen.get(name, seen.get("error")) for name in names}


def without(seen, names):
    return part(seen, seen.keys() - names)


@pytest.fixture(scope="module")
def generated(fetch, tmp_path_factory):
    places = {seed: tmp_path_factory.mktemp(f"seed{seed}-") for seed in seeds(100)}
    models = [Model(write_folder(random.Random(seed), place / "original"), place) for seed, place in places.items()]
    return models, *in_both_versions(fetch, models)


def test_loading_gives_what_transformers_5_gives(generated):
    models, _, in_5 = generated
    compared = 0
    for model in models:
        ours = observed(model.tok)
        names = ["added", "roles"] if SWAPS in model.warnings else list(ours)
        assert part(ours, names) == part(in_5[model.folder], names), model.folder
        compared += SWAPS not in model.warnings
    assert compared >= 0.75 * len(models)


def test_check_says_where_the_versions_give_other_ids(generated):
    models, in_4, in_5 = generated
    names = ("ids", "padding_side")
    loading = [model for model in models if "error" not in in_4[model.folder]]
    differing = [model for model in loading if part(in_4[model.folder], names) != part(in_5[model.folder], names)]
    assert [model.folder for model in differing if not model.warnings & {SWAPS, DIFFER}] == []
    assert len(differing) >= 0.1 * len(models)


def test_a_copy_behaves_as_its_original_in_5(generated):
    models, in_4, in_5 = generated
    kept = Counter()
    for model in models:
        original, saved = in_5[model.folder], in_5[model.saved]
        is_replaced = saved["class"] != original["class"]
        kept[saved["class"]] += not is_replaced
        names = set(SETTINGS) - {"german", "spellings"} if is_replaced else set(SETTINGS)
        names -= model.from_4
        for name in model.from_4 & {"padding_side"}:
            assert saved[name] == in_4[model.folder].get(name, "left"), model.folder
        if "roles" in model.from_4:
            assert original["roles"].items() <= saved["roles"].items(), model.folder
        for path, copy in model.copies.items():
            assert part(in_5[path], names) == part(original, names), path
            if is_replaced or SWAPS not in model.warnings:
                ours = without(observed(copy), model.from_4)
                assert part(in_5[path], ours) == ours, path
        if not is_replaced:
            assert without(saved, model.from_4) == without(original, model.from_4), model.folder
        is_stated = model.tok.spec.config["tokenizer_class"].startswith(original["class"])
        if is_stated and not model.warnings & {SWAPS, DIFFER} and "error" not in in_4[model.folder]:
            assert not is_replaced, model.folder
    assert len(+kept) == 8 and kept.total() >= 0.7 * len(models)


def test_a_copy_behaves_as_its_original_in_4(generated):
    models, in_4, in_5 = generated
    compared = Counter()
    with Floor(0.8) as floor:
        for model in floor.count(models):
            original, saved, newer = in_4[model.folder], in_4[model.saved], in_5[model.folder]
            if "add_bos_token = True but" in original.get("error", ""):
                continue
            assert "error" not in saved, model.folder
            floor.tested += 1
            assert saved["padding_side"] == original.get("padding_side", saved["padding_side"]) or not model.from_4
            for path, copy in model.copies.items():
                assert part(in_4[path], SETTINGS) == part(saved, SETTINGS), path
                if saved["ids"] == observed(model.tok)["ids"] and DIFFER not in model.warnings:
                    assert in_4[path]["ids"] == observed(copy)["ids"], path
            if "error" in original:  # it does not know the class that 5 writes, or wants a SentencePiece model
                assert saved["keys"] == newer["keys"], model.folder
            elif SWAPS not in model.warnings:
                names = [name for name in original if name != "class" and name in newer]
                if DIFFER in model.warnings:  # where the versions disagree, the copy may side with 5
                    names = [name for name in names if original[name] == newer[name]]
                assert part(saved, names) == part(original, names), model.folder
                compared.update(names)
    assert min(compared[name] for name in ("ids", "padded", "keys", "without_special")) >= 0.25 * len(models)


def test_a_copy_loads_as_its_original_and_saves_as_itself(generated):
    for model in generated[0]:
        again = pairsmith.load(model.saved)
        assert without(observed(again), model.from_4) == without(observed(model.tok), model.from_4), model.folder
        again.save(model.place / "twice")
        for file in (model.place / "saved").iterdir():
            files = [file.read_bytes(), (model.place / "twice" / file.name).read_bytes()]
            if file.suffix == ".json":
                files = [without(json.loads(content), model.from_4) for content in files]
            assert files[0] == files[1], file


@pytest.fixture(scope="module")
def published(fetch, real, tmp_path_factory):
    """Whisper, RoBERTa, SmolLM2, and Mistral 7B's vocabulary in a folder like Llama 2's."""
    from huggingface_hub import snapshot_download

    def download(name):
        return snapshot_download(outside.HUB[name], allow_patterns=["tokenizer.json", "normalizer.json", *FILES])

    folders = {name: fetch(download, name) for name in ("whisper", "roberta", "smollm2")}
    folders["llama2"] = llama = tmp_path_factory.mktemp("original")
    shutil.copy(real("mistral-legacy"), llama / "tokenizer.json")
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "add_eos_token": False, "legacy": False}
    write(llama / "tokenizer_config.json", config | {"padding_side": "right", "pad_token": None})
    write(llama / "config.json", {"model_type": "llama"})
    copies = {"whisper": ("saved", "extended", "pruned"), "llama2": ("saved", "extended", "pruned")}
    models = {
        name: Model(folder, tmp_path_factory.mktemp(name), copies.get(name, ("saved",)))
        for name, folder in folders.items()
    }
    return models, *in_both_versions(fetch, models.values())


@pytest.mark.parametrize("name", ["whisper", "roberta", "llama2"])
def test_copies_of_published_models_keep_their_class(published, name):
    models, *versions = published
    model = models[name]
    for seen in versions:
        assert "error" not in seen[model.folder] and seen[model.saved] == seen[model.folder]
        for path, copy in model.copies.items():
            assert part(seen[path], ("class", *SETTINGS)) == part(seen[model.folder], ("class", *SETTINGS))
            assert seen[path]["ids"][:2] == observed(copy)["ids"][:2]
    assert observed(model.tok)["ids"] == versions[0][model.folder]["ids"]


def test_a_copy_of_whisper_takes_a_language(published):
    models, *versions = published
    for seen in (version[path] for version in versions for path in models["whisper"].copies):
        assert seen["german"][:3] == ["<|startoftranscript|>", "<|de|>", "<|translate|>"]
        assert seen["spellings"]["colour"] == "color"


def test_a_copy_of_llama_2_says_that_it_adds_bos(published):
    for path in published[0]["llama2"].copies:
        config = json.loads(Path(path, "tokenizer_config.json").read_bytes())
        assert (config["tokenizer_class"], config["add_bos_token"]) == ("LlamaTokenizerFast", True)
        assert published[1][path]["keys"] == ["attention_mask", "input_ids"]


def test_a_copy_of_smollm2_leaves_the_class_that_would_swap_its_pattern(published):
    models, in_4, in_5 = published
    model = models["smollm2"]
    assert in_4[model.saved] == in_4[model.folder] | {"class": "PreTrainedTokenizer"}
    assert part(in_5[model.saved], SETTINGS) == part(in_5[model.folder], SETTINGS)
    assert in_5[model.saved]["ids"] == in_4[model.folder]["ids"] == observed(model.tok)["ids"]


def test_extending_whisper_tells_of_timestamps_and_of_a_lost_class(published):
    whisper = published[0]["whisper"]
    extended = whisper.copies[str(whisper.place / "extended")].spec
    (timestamps,) = caveats.of_extension(whisper.tok.spec, extended)
    assert "51865" in timestamps and "timestamps" in timestamps
    assert "language=" in list(caveats.of_extension(whisper.tok.spec, combining_marks.keeping_marks(extended)))[1]


def test_a_trained_tokenizer_has_the_same_inputs_in_both_versions(fetch, tmp_path):
    write(tmp_path / "t.json", document(pre_tokenizer=BYTE_LEVEL | {"add_prefix_space": True}))
    pairsmith.train(texts=CORPUS, vocab_size=260).save(tmp_path / "trained")
    models = [Model(tmp_path / name, tmp_path / str(at), ["saved"]) for at, name in enumerate(["t.json", "trained"])]
    for seen in in_both_versions(fetch, models):
        for model in models:
            assert seen[model.saved]["keys"] == ["attention_mask", "input_ids"]
            assert seen[model.saved]["ids"] == observed(model.tok)["ids"]


def test_the_repair_of_llama_2_names_the_class_that_runs_its_file(published, tmp_path):
    report = pairsmith.check(published[0]["llama2"].folder, fix=True, output=tmp_path)
    assert SWAPS in {finding.code for finding in report.warnings} - {left.code for left in report.repair.remaining}
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert (config["tokenizer_class"], config["add_bos_token"]) == ("PreTrainedTokenizerFast", True)


@pytest.mark.parametrize("name", FILES)
def test_a_side_file_that_cannot_be_read_is_an_error(tmp_path, name):
    write(tmp_path / "tokenizer.json", document())
    (tmp_path / name).symlink_to("gone")
    with pytest.raises(pairsmith.PairsmithError, match=f"cannot read .*{name}"):
        pairsmith.load(tmp_path)


def test_a_models_damaged_config_json_is_an_error(tmp_path):
    write(tmp_path / "tokenizer.json", document())
    write(tmp_path / "config.json", '{"model_type": "gpt2", "n_emb')
    with pytest.raises(pairsmith.PairsmithError, match=r"config\.json is truncated"):
        pairsmith.load(tmp_path)


def test_a_token_that_only_a_role_names_is_added_with_a_warning(tmp_path):
    write(tmp_path / "tokenizer.json", document())
    write(tmp_path / "special_tokens_map.json", {"pad_token": "<pad>"})
    with pytest.warns(pairsmith.PairsmithWarning, match="'<pad>' as id 263"):
        assert pairsmith.load(tmp_path).special_tokens == {"<|end|>": 262, "<pad>": 263}


def test_saving_beside_a_config_json_that_would_swap_the_pattern_needs_force(tmp_path):
    write(tmp_path / "model/config.json", {"model_type": "qwen2"})
    tok = pairsmith.load(write(tmp_path / "t.json", document()))
    with pytest.raises(pairsmith.PairsmithError, match=r"take Qwen2Tokenizer.*force=True"):
        tok.save(tmp_path / "model")
    pairsmith.load(write(tmp_path / "t.json", document(**SHAPES["Qwen2Tokenizer"]))).save(tmp_path / "model")
    with pytest.warns(pairsmith.PairsmithWarning, match="PreTrainedTokenizerFast.from_pretrained"):
        tok.save(tmp_path / "model", force=True)


def test_a_truncated_chat_template_or_list_of_tokens_is_an_error(tmp_path):
    write(tmp_path / "tokenizer.json", document())
    for name, data in (("added_tokens.json", b'{"<a>": 2'), ("chat_template.jinja", "é".encode()[:1])):
        write(tmp_path / name, data)
        with pytest.raises(pairsmith.PairsmithError, match=name):
            pairsmith.load(tmp_path)
        (tmp_path / name).unlink()
