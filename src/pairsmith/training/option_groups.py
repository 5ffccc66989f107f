"""Groups of training options, by name. This imports nothing, so that the command line's help can use it."""

SPLITTING = (
    *("preset", "pattern", "single_digit", "prefix_space", "normalize"),
    *("special_tokens", "bos_token", "eos_token", "pad_token", "unk_token"),
)
"""The options that decide what a text's pieces are."""
SAMPLING = ("sample_ratio", "seed")
MERGING = ("min_frequency", "max_token_length", "whole_characters")
"""The options that decide which pairs may be merged."""
