"""The lines that llama.cpp's converter needs before it takes a model with a new tokenizer.

convert_hf_to_gguf.py does not read a tokenizer's pattern. It encodes one fixed text, looks the checksum of the ids up
in a list of known models, and stops if it is not there.
"""

import hashlib

from pairsmith.tokenizer import Tokenizer

# llama.cpp's own probe (`chktxt`, MIT licence). The checksum is right only for exactly this text.
_PROBE = (
    "\n \n\n \n\n\n \t \t\t \t\n  \n   \n    \n     \n"
    "🚀 (normal) 😶\u200d🌫\ufe0f (multiple emojis concatenated) ✅ 🦙🦙"
    " 3 33 333 3333 33333 333333 3333333 33333333 3.3 3..3 3...3"
    " កាន់តែពិសេសអាច😁 ?我想在apple工作1314151天～ ------======= нещо на Български"
    " ''''''```````\"\"\"\"......!!!!!!??????"
    " I've been 'told he's there, 'RE you sure? 'M not sure I'll make it, 'D you like some tea? We'Ve a'lL"
)


def lines_for(tokenizer: Tokenizer, pattern_name: str) -> str:
    """Python, indented for the converter's `get_vocab_base_pre`."""
    ids = tokenizer.encode(_PROBE, unknown="drop")  # as transformers gives them, with the template
    checksum = hashlib.sha256(str(ids).encode()).hexdigest()
    return f'        if chkhsh == "{checksum}":\n            res = "{pattern_name}"'
