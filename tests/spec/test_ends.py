"""Which token ends a text."""

import pytest
from msgspec.structs import replace

from pairsmith.spec import ends
from pairsmith.spec.components import AddedToken
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec

SENTENCE = "<｜end▁of▁sentence｜>"


def spec_with(special, ordinary=(), **config):
    added = [AddedToken(0, text, special=text in special) for text in (*ordinary, *special)]
    return Spec(model=BPE(vocab={"a": 0}, merges=[]), added_tokens=tuple(added), config=config)


@pytest.mark.parametrize(
    ("special", "ordinary", "configured", "text", "turn"),
    [
        (["<|endoftext|>", "<|im_start|>", "<|im_end|>"], [], "<|im_end|>", "<|endoftext|>", "<|im_end|>"),
        (["<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>"], [], "<|eot_id|>", "<|end_of_text|>", "<|eot_id|>"),
        (["<|end_of_text|>", "<|eot|>"], [], "<|eot|>", "<|end_of_text|>", "<|eot|>"),
        (["<eos>", "<end_of_turn>"], ["<s>", "</s>"], "<end_of_turn>", "<eos>", "<end_of_turn>"),
        (["<eos>", "<end_of_turn>"], ["<s>", "</s>"], "<eos>", "<eos>", None),
        (["<s>", "<|endoftext|>", "<|end|>"], ["</s>"], "<|end|>", "<|endoftext|>", "<|end|>"),
        (["<s>", "</s>", "[/INST]"], [], "</s>", "</s>", None),
        (["<s>", "</s>", "<|im_end|>"], [], "<|im_end|>", "</s>", "<|im_end|>"),
        (["</s>", "<|endoftext|>"], [], "</s>", "</s>", None),
        ([SENTENCE], ["<|EOT|>"], "<|EOT|>", SENTENCE, "<|EOT|>"),
        ([SENTENCE], ["<｜User｜>"], None, SENTENCE, None),
        (["<|endoftext|>", "<|return|>"], [], "<|return|>", "<|endoftext|>", "<|return|>"),
        (["<EOS_TOKEN>", "<|END_OF_TURN_TOKEN|>"], [], "<|END_OF_TURN_TOKEN|>", "<EOS_TOKEN>", "<|END_OF_TURN_TOKEN|>"),
        (["<|endoftext|>", "<end>"], [], "<end>", "<end>", None),
        (["<|im_start|>", "<|im_end|>"], [], "<|im_end|>", "<|im_end|>", "<|im_end|>"),
        (["<|im_start|>", "<|im_end|>"], ["<|endoftext|>"], None, None, None),
    ],
)
def test_the_end_of_a_text_and_of_a_turn(special, ordinary, configured, text, turn):
    spec = spec_with(special, ordinary, eos_token=configured)
    assert (ends.end_of_text(spec), ends.end_of_turn(spec)) == (text, turn)


def test_a_chat_template_shows_that_a_token_of_any_name_ends_a_turn():
    spec = spec_with(["</s>", "<SPECIAL_12>"], eos_token="<SPECIAL_12>")
    assert ends.end_of_text(spec) == "<SPECIAL_12>"
    chatting = replace(spec, config=spec.config | {"chat_template": "{{ messages[0].content }}<SPECIAL_12>"})
    assert ends.end_of_text(chatting) == "</s>"


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("roberta", "</s>"),
        ("whisper", "<|endoftext|>"),
        ("smollm2", "<|endoftext|>"),
        ("modernbert", "[SEP]"),
    ],
)
def test_real_files_without_a_configuration(loaded, name, end):
    assert ends.end_of_text(loaded(name).spec) == end
