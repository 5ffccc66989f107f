"""SmolLM2 runs with a tokenizer on pairsmith as it does with the stock one. These tests need torch."""

import os

import outside
import pytest
from support import run_with

SCRIPT = """
import threading
import pairsmith, torch, transformers

MESSAGES = [{"role": "user", "content": "Name a colour in French, with an emoji."}]
TEXTS = ["Hello world", "A longer text, naïvely written."]
GREEDY = {"max_new_tokens": 6, "do_sample": False}

def uses(tok):
    pipe = transformers.pipeline("text-generation", model=model, tokenizer=tok)
    prompt = tok.apply_chat_template(MESSAGES, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    streamer = transformers.TextIteratorStreamer(tok, skip_prompt=True, timeout=300)
    threading.Thread(target=model.generate, kwargs={**prompt, **GREEDY, "streamer": streamer}).start()
    streamed = list(streamer)
    batch = transformers.DataCollatorForLanguageModeling(tok, mlm=False)([tok(text) for text in TEXTS])
    return {
        "backend": type(tok.backend_tokenizer).__module__.split(".")[0],
        "pipeline": pipe(MESSAGES, **GREEDY)[0]["generated_text"][-1]["content"],
        "streamer": streamed,
        "collator": {name: column.tolist() for name, column in batch.items()},
        "loss": model(**batch).loss.item(),
    }

pairsmith.patch_transformers()
loaded = transformers.pipeline("text-generation", model=data, dtype=torch.float32)
pairsmith.unpatch_transformers()
model, ours = loaded.model, pairsmith.load(data)
inputs = ours.model_inputs_batch(TEXTS, padding=True).for_model()
tensors = {name: torch.from_numpy(array) for name, array in inputs.items()}
labels = tensors["input_ids"].masked_fill(tensors["attention_mask"] == 0, -100)
wanted = transformers.AutoTokenizer.from_pretrained(data)(TEXTS, padding=True, return_tensors="pt")
row = torch.from_numpy(ours.encode_batch(TEXTS).input_ids[0])[None]
print(json.dumps({
    "stock": uses(transformers.AutoTokenizer.from_pretrained(data)),
    "ours": uses(loaded.tokenizer),
    "own arrays": {
        "tensors": all(torch.equal(tensors[name], wanted[name]) for name in wanted),
        "has a loss": model(**tensors, labels=labels).loss.item() > 0,
        "labels": ours.decode_batch(labels, skip_invalid=True),
        "row": list(model(row, labels=row).logits.shape[:2]),
    },
}))
"""


@pytest.fixture(scope="module")
def results(torch_packages, real):
    real("smollm2")  # skips without the hub
    return run_with(os.pathsep.join([torch_packages, os.environ.get("PYTHONPATH", "")]), SCRIPT, outside.HUB["smollm2"])


def test_a_pipeline_loads_its_tokenizer_on_pairsmith(results):
    assert (results["ours"]["backend"], results["stock"]["backend"]) == ("pairsmith", "tokenizers")


@pytest.mark.parametrize("use", ["pipeline", "streamer", "collator", "loss"])
def test_the_result_is_that_of_the_stock_tokenizer(results, use):
    assert results["ours"][use] == results["stock"][use]
    assert results["ours"][use] and "".join(results["ours"]["streamer"]).startswith(results["ours"]["pipeline"])


def test_our_own_arrays_go_straight_into_the_model(results):
    assert results["own arrays"] == {
        "tensors": True,
        "has a loss": True,
        "labels": ["Hello world", "A longer text, naïvely written."],
        "row": [1, 2],
    }
