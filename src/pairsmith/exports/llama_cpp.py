"""Which of llama.cpp's built-in patterns is a tokenizer's. GGUF stores that name, never the pattern itself."""

from typing import NamedTuple

from pairsmith.exports.fit import ExportError, pipeline_differences, splits_of
from pairsmith.patterns import well_known
from pairsmith.spec.spec import Spec


class Splitting(NamedTuple):
    name: str
    """The value of `tokenizer.ggml.pre`."""
    whole_pieces: bool = False
    """Under this name llama.cpp looks each piece up before it merges, as `ignore_merges` does."""
    difference: str = ""


_CASE = "it approximates this pattern: it knows the case of ASCII letters only, and cuts words at combining marks"
_LAST_SPACES = "its nearest pattern differs from cl100k's on whitespace at the end of a text"
_DIGIT_GROUPS, _DIGIT = r"\p{N}{1,3}", r"\p{N}"
_DEEPSEEK = (
    _DIGIT_GROUPS,
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
)
_KNOWN: dict[tuple[str, ...], list[Splitting]] = {
    (well_known.GPT2,): [Splitting("gpt-2")],
    (_DIGIT, well_known.GPT2): [Splitting("smollm")],
    (well_known.LLAMA3,): [Splitting("llama-bpe", True), Splitting("dbrx")],
    (well_known.QWEN2,): [Splitting("qwen2")],
    (well_known.MULTILINGUAL,): [Splitting("qwen35")],
    _DEEPSEEK: [Splitting("deepseek-v3", False, "with this pattern it does not take ~ for a symbol")],
    (well_known.CL100K,): [Splitting("llama-bpe", True, _LAST_SPACES), Splitting("dbrx", False, _LAST_SPACES)],
    (well_known.CL100K.replace(_DIGIT_GROUPS, _DIGIT),): [Splitting("qwen2", False, _LAST_SPACES)],
    (well_known.O200K,): [Splitting("gpt-4o", False, _CASE)],
    (well_known.TEKKEN,): [Splitting("tekken", True, _CASE)],
}


def splittings(spec: Spec) -> list[Splitting]:
    """The names for this tokenizer's pattern, the usual one first."""
    splits = tuple(split.replace("\r", r"\r").replace("\n", r"\n") for split in splits_of(spec))
    if splits not in _KNOWN:
        raise ExportError("it runs only its built-in split patterns, and this is none of them")
    return _KNOWN[splits]


def llama_cpp_warning(spec: Spec) -> str | None:
    """Why llama.cpp will not give this tokenizer's ids, if it will not. The vocabulary plays no part."""
    try:
        reasons = [*filter(None, [splittings(spec)[0].difference]), *pipeline_differences(spec)]
    except ExportError as error:
        reasons = [str(error)]
    if not reasons:
        return None
    return (
        f"this tokenizer will not run exactly in llama.cpp: {'; '.join(reasons)}. "
        "The presets multilingual, llama3 and gpt2 do"
    )
