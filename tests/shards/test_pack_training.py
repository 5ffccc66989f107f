"""Packed rows train as they are, and give the loss that their conversations give one by one."""

import os

import outside
import pytest
from chat_support import turns
from support import run_with

import pairsmith

SCRIPT = """
import contextlib, datasets, torch, transformers, trl

name, folder, chats = data
datasets.disable_progress_bars()
torch.set_num_threads(1)  # its threads spin, which is slow on a busy machine
rows = datasets.load_dataset(folder + "/rows", split="train", cache_dir=folder)
unpacked = datasets.load_dataset(folder + "/chats", split="train", cache_dir=folder)
tok = transformers.AutoTokenizer.from_pretrained(name)


def loss_one_by_one(model):
    with torch.no_grad():
        batches = [{key: torch.tensor([chat[key]]) for key in ("input_ids", "labels")} for chat in unpacked]
        counts = [int((batch["labels"] != -100).sum()) for batch in batches]
        return sum(float(model(**batch).loss) * count for batch, count in zip(batches, counts)) / sum(counts)


def one_step(trainer, config, model, dataset, options, **more):
    wanted, weights = loss_one_by_one(model), model.model.norm.weight.clone()
    usual = dict(max_steps=1, per_device_train_batch_size=len(dataset), save_strategy="no", use_cpu=True, bf16=False)
    with contextlib.redirect_stdout(sys.stderr):
        done = trainer(model=model, args=config(folder, **usual, **options), train_dataset=dataset, **more).train()
    return [done.training_loss, wanted, not torch.equal(weights, model.model.norm.weight)]


def tiny():
    torch.manual_seed(0)
    sizes = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tok), initializer_range=0.5, **sizes))


smollm2 = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
frugal = {"optim": "sgd", "learning_rate": 0.1}
steps = [one_step(transformers.Trainer, transformers.TrainingArguments, smollm2, rows, frugal)]
for dataset in (rows, unpacked):
    steps.append(one_step(trl.SFTTrainer, trl.SFTConfig, tiny(), dataset, {"max_length": None}, processing_class=tok))
print(json.dumps([len(rows), steps]))
"""


def test_a_step_of_trainer_and_of_trl(torch_packages, fetch, tmp_path):
    name, rules = outside.HUB["smollm2"], {"role": "system", "content": "Add."}
    chats = [
        [rules, *turns(f"What is {number} + 2?", f"It is {number + 2}." + " Yes." * number)] for number in range(4)
    ]
    tok = fetch(pairsmith.load, name)
    for kind, length in (("rows", 80), ("chats", None)):
        pairsmith.pack(tok, texts=chats, output=tmp_path / kind, format="parquet", chat=True, sequence_length=length)
    packages = os.pathsep.join([torch_packages, str(fetch(outside.datasets)), str(fetch(outside.trl))])
    rows, steps = run_with(packages, SCRIPT, [name, str(tmp_path), chats])
    assert rows == 2 and len(steps) == 3
    for loss, wanted, has_learned in steps:
        assert loss == pytest.approx(wanted, rel=1e-4) and has_learned
