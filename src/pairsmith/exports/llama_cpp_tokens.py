"""Where llama.cpp finds other whole tokens in a text than the tokenizer does, before either splits it."""

from collections import defaultdict
from collections.abc import Iterator

from pairsmith.spec.spec import Spec
from pairsmith.wording import some

# llama.cpp takes a token with one of these texts for a control token, whatever type the file gives it.
_ENDS = """
    </s> <eos> [EOS] <|endoftext|> <|end_of_text|> <｜end▁of▁sentence｜> <|end|> <|im_end|> <|ifm|im_end|> <|eot|>
    <|eot_id|> <|eom_id|> <EOT> _<EOT> [EOT] <end_of_turn> <end_of_utterance> <turn|> <|tool_response> [e~[
    <|return|> <|call|> <|calls|> <|flush|>
"""
_MESSAGE_PARTS = "<|start|> <|channel|> <|message|> <|constrain|>"
_INFILLING = """
    <|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>
    <|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>
    <|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>
    <|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD] <|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame> <|file_sep|>
"""
CONTROL_BY_NAME = (*_ENDS.split(), *_MESSAGE_PARTS.split(), *_INFILLING.split())


def differences(spec: Spec) -> list[str]:
    added = [token.content for token in spec.added]
    found = []
    if ordinary := [repr(text) for text in CONTROL_BY_NAME if text in spec.ids and text not in added]:
        found.append(
            f"it takes {some(ordinary)} for a control token wherever a text has it, though in this vocabulary it is "
            "an ordinary one"
        )
    if text := next(_overlaps(added), None):
        found.append(f"of two added tokens that overlap, as in {text!r}, it takes the longer one, not the first")
    return found


def _overlaps(added: list[str]) -> Iterator[str]:
    """Texts in which one added token runs into another that is at least as long."""
    by_first_character = defaultdict(list)
    for token in added:
        by_first_character[token[:1]].append(token)
    for first in added:
        for ending in (first[start:] for start in range(1, len(first))):
            for second in by_first_character.get(ending[0], ()):
                if second.startswith(ending) and len(second.encode()) >= len(first.encode()):
                    text = first + second.removeprefix(ending)
                    if not text.startswith(second):
                        yield text
