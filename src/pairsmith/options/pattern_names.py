"""The names of `patterns.well_known.NAMED`, as a type. That module is too heavy for `--help`."""

from typing import Literal

PatternName = Literal["multilingual", "llama3", "gpt2", "cl100k", "o200k", "qwen2"]
