r"""The well-known split patterns, and the pre-tokenizer that runs one.

They are in Oniguruma syntax, as tokenizer.json needs, and spelled exactly as `tokenizers` 1.0 recognises them.
"""

from pairsmith.spec.components import ByteLevel, Pattern, PreTokenizer, PreTokenizerSequence, Split

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = _CONTRACTION + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + _SPACES
QWEN2 = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
MULTILINGUAL = _CONTRACTION + r"|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + _SPACES
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}?|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + _SPACES
)
TEKKEN = O200K.replace(_CONTRACTION + "?", "").replace(r"\p{N}{1,3}", r"\p{N}")

NAMED = {"multilingual": MULTILINGUAL, "llama3": LLAMA3, "gpt2": GPT2, "cl100k": CL100K, "o200k": O200K, "qwen2": QWEN2}


def words_after(space: str) -> str:
    """Letters or punctuation with the spaces before them, and single digits. `space` is how a space is spelled."""
    return rf"{space}*[\p{{L}}\p{{M}}]+|\p{{N}}|{space}*[^{space}\p{{L}}\p{{M}}\p{{N}}]+|{space}+"


BETWEEN_DIGITS = r"\p{N}|[^\p{N}]+"
CUT_BY_NEIGHBOURS = frozenset((words_after(" "), words_after("▁"), BETWEEN_DIGITS))
"""Whether these cut at a place depends only on the two characters beside it.

So if such a pattern cuts no token of a model, the model gives the same tokens without it.
"""


def byte_level_pre_tokenizer(pattern: str, *, prefix_space: bool = False) -> PreTokenizer:
    """Split by `pattern`, then map to the byte alphabet. The prefix space goes before each piece unless it is GPT2."""
    if pattern == GPT2:
        return ByteLevel(add_prefix_space=prefix_space)
    split = Split(Pattern(regex=pattern))
    return PreTokenizerSequence((split, ByteLevel(add_prefix_space=prefix_space, use_regex=False)))
