"""A BPE tokenizer workbench: train, evaluate, adapt, repair and run tokenizers, and pack datasets.

>>> tok = pairsmith.train(["corpus/"], vocab_size=32_000)
>>> tok.decode(tok.encode("Hello"))
'Hello'
"""

import importlib
from typing import TYPE_CHECKING, Any

from pairsmith.errors import PairsmithError as PairsmithError
from pairsmith.errors import PairsmithWarning as PairsmithWarning

__version__ = "0.1.0"

# Each name is imported on first use, so that `import pairsmith` and `pairsmith --help` are quick.
_HOMES = {
    "Batch": "encoding.batch",
    "DecodeStream": "decoding.decoder",
    "ModelInputs": "inputs.layout",
    "ModelInputsBatch": "inputs.layout",
    "Report": "evaluation.report",
    "Tokenizer": "tokenizer",
    "check": "checks.api",
    "evaluate": "evaluation.api",
    "export": "exports.api",
    "extend": "adaptation.api",
    "load": "tokenizer",
    "pack": "shards.api",
    "prune": "adaptation.api",
    "tally": "training.tallying",
    "train": "training.api",
}

if TYPE_CHECKING:
    from pairsmith.adaptation.api import extend as extend
    from pairsmith.adaptation.api import prune as prune
    from pairsmith.checks.api import check as check
    from pairsmith.decoding.decoder import DecodeStream as DecodeStream
    from pairsmith.encoding.batch import Batch as Batch
    from pairsmith.evaluation.api import evaluate as evaluate
    from pairsmith.evaluation.report import Report as Report
    from pairsmith.exports.api import export as export
    from pairsmith.inputs.layout import ModelInputs as ModelInputs
    from pairsmith.inputs.layout import ModelInputsBatch as ModelInputsBatch
    from pairsmith.shards.api import pack as pack
    from pairsmith.tokenizer import Tokenizer as Tokenizer
    from pairsmith.tokenizer import load as load
    from pairsmith.training.api import train as train
    from pairsmith.training.tallying import tally as tally
else:
    __all__ = ["PairsmithError", "PairsmithWarning", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'pairsmith' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"pairsmith.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
