"""Corpora and outputs for the tests of pack, tally and clusters."""

import json
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from support import SUITE, random_text

from pairsmith.corpus import blocks, cluster, parts, ranges, sampling
from pairsmith.shards import remote, validation

_LINES = [line for text in SUITE.values() for line in text.splitlines(keepends=True)]


def documents(count, seed=0):
    """Prose in many scripts, code, odd characters, mentions of the end token, and a few empty ones."""
    rng = random.Random(seed)
    texts = ("".join(rng.choices(_LINES, k=rng.randint(0, 4))) + random_text(rng, 8) for _ in range(count))
    return [text.replace("<|endoftext|>", "`<|endoftext|>`") for text in texts]


def write_jsonl(path, texts):
    records = ({"text": text, "group": "ab"[len(text) % 2]} for text in texts)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def contents(folder):
    """Everything in a folder, hidden or not."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def ids_in(folder, split="train"):
    """Of a folder of npy shards."""
    return np.concatenate([np.load(path) for path in sorted(folder.glob(f"{split}_*.npy"))]).tolist()


def in_child(function):
    """The exit status of a forked process that calls it."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join()
    return child.exitcode


class Machines(ThreadPoolExecutor):
    """Tasks and results are pickled, as between machines. Each task runs `times` times."""

    def __init__(self, times=1):
        super().__init__(3, "machine")
        self.times, self.sizes = times, []

    def submit(self, function, *arguments):
        return super().submit(self._run, pickle.dumps((function, arguments)))

    def _run(self, call):
        for _ in range(self.times):
            function, arguments = pickle.loads(call)
            result = pickle.dumps(function(*arguments))
        self.sizes.append(len(result))
        return pickle.loads(result)


def shrink(monkeypatch, part=20_000, block=4096):
    """Small corpora then have many parts, of many blocks."""
    monkeypatch.setattr(parts, "PART_BYTES", part)
    monkeypatch.setattr(ranges, "WINDOW", 700)
    monkeypatch.setattr(cluster, "SMALLEST_PART", part // 4)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    monkeypatch.setattr(sampling, "BLOCK", 1500)
    monkeypatch.setattr(remote, "PAGE_BYTES", 256)
    monkeypatch.setattr(validation, "SMALL_TOKENS", 1000)
