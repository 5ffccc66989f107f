"""The usual way to pack JSONL with `tokenizers`: pack_usual.py TOKENIZER JSONL OUTPUT END_ID DTYPE [dlpack]

It writes bare ids, with no index, checksums or checkpoints. `dlpack` takes them from 1.0 without making lists.
"""

import itertools
import json
import sys

import numpy as np
import tokenizers

path, source, output, end, dtype, *dlpack = sys.argv[1:]
tokenizer = tokenizers.Tokenizer.from_file(path)
encode = tokenizer.compile().encode_batch if hasattr(tokenizer, "compile") else tokenizer.encode_batch_fast
end_bytes = np.array([int(end)], dtype).tobytes()

with open(source, "rb") as lines, open(output, "wb") as out:
    while texts := [json.loads(line)["text"] for line in itertools.islice(lines, 1000)]:
        for encoding in encode(texts, add_special_tokens=False):
            out.write(np.array(np.from_dlpack(encoding.ids_dlpack) if dlpack else encoding.ids, dtype))
            out.write(end_bytes)
