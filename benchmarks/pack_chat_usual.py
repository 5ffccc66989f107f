"""The usual way to tokenize conversations: pack_chat_usual.py TOKENIZER TAGGED_TEMPLATE JSONL CACHE

`datasets` keeps the result in CACHE, and this prints the names of those files. It does not pack rows.
"""

import os
import sys
from pathlib import Path
from typing import Any

import datasets
import transformers


def main(tokenizer: str, template: str, source: str, cache: str) -> None:
    tok = transformers.AutoTokenizer.from_pretrained(tokenizer)
    tok.chat_template = Path(template).read_text(encoding="utf-8")

    def tokenize(records: Any) -> dict[str, Any]:
        encoded = tok.apply_chat_template(records["messages"], return_dict=True, return_assistant_tokens_mask=True)
        return {"input_ids": encoded["input_ids"], "assistant_masks": encoded["assistant_masks"]}

    datasets.disable_progress_bars()
    data = datasets.load_dataset("json", data_files=source, split="train", cache_dir=cache)
    data = data.map(tokenize, batched=True, num_proc=os.cpu_count(), remove_columns=data.column_names)
    print(*(file["filename"] for file in data.cache_files), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
