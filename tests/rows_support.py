"""Conversations to pack, and reading masked shards back."""

import json
import random

import numpy as np
import pyarrow.parquet
from scale_support import documents

from pairsmith.shards import filling, parquet

CHATML = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for call in m.tool_calls %}{{ call.function | tojson }}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def conversations(count, seed=0):
    """In many scripts. Some spell the end token."""
    rng, texts = random.Random(seed), iter(documents(5 * count, seed))
    made = []
    for _ in range(count):
        roles = ["system"] * rng.randint(0, 1) + ["user", "assistant"] * rng.randint(1, 2)
        made.append([{"role": role, "content": next(texts)[-rng.randint(1, 90) :] + "."} for role in roles])
    return made


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def shrink_pools(monkeypatch, tokens=3000):
    monkeypatch.setattr(filling, "POOL_TOKENS", tokens)
    monkeypatch.setattr(filling, "_LEAST_POOL_ROWS", 8)
    monkeypatch.setattr(parquet, "GROUP_TOKENS", 2000)


def columns_in(folder, split="train"):
    """The ids, the mask and the positions of a split, each in one array. There may be no positions."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    settings, shards = manifest["settings"], manifest["splits"][split]["shards"]
    ids, masks, positions = [], [], []
    for path in (folder / shard["files"][0]["name"] for shard in shards):
        if path.suffix == ".parquet":
            table = pyarrow.parquet.read_table(path)
            own, labels, numbers = (column.combine_chunks().flatten().to_numpy() for column in table.columns[:3])
            assert np.all((labels == own) | (labels == -100))
            ids.append(own), masks.append(labels != -100), positions.append(numbers)
            continue
        header = 1024 if settings["format"] == "modded-nanogpt" else 0
        ids.append(np.load(path) if path.suffix == ".npy" else np.fromfile(path, settings["dtype"], offset=header))
        masks.append(np.fromfile(path.with_suffix(".mask"), bool))
        if "position_dtype" in settings:
            positions.append(np.fromfile(path.with_suffix(".positions"), settings["position_dtype"]))
    return [np.concatenate(parts) if parts else None for parts in (ids, masks, positions)]


def examples_in(folder, split="train"):
    """The ids and the mask of each example, without padding."""
    ids, mask, positions = columns_in(folder, split)
    starts = np.flatnonzero(positions == 0)
    assert positions.tolist() == [at for size in np.diff(starts, append=len(ids)) for at in range(size)]
    assert not mask[starts].any()
    settings = json.loads((folder / "manifest.json").read_bytes())["settings"]
    if size := settings.get("sequence_length"):
        assert not positions.reshape(-1, size)[:, 0].any()
    pairs = zip(np.split(ids, starts[1:]), np.split(mask, starts[1:]), strict=True)
    return [(its.tolist(), kept.tolist()) for its, kept in pairs if kept.any() or np.any(its != settings.get("pad_id"))]
