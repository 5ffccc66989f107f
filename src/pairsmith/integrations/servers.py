"""The plugin that vLLM and SGLang call in each of their processes. It imports nothing unless the user asks for it."""

import os
from typing import Any


def start() -> None:
    if os.environ.get("PAIRSMITH_SERVE", "0") not in ("", "0"):
        from pairsmith.integrations.api import patch_transformers

        unknown: Any = os.environ.get("PAIRSMITH_UNKNOWN", "error")
        patch_transformers(unknown=unknown)
