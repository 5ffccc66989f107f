"""What a report asks of an algorithm: enough of how it cuts a word to count its steps and to repeat it on a page."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Outline(NamedTuple):
    """A report leaves out whatever is None."""

    rule: Literal["joins", "longest-first", "best-sum", "whole"] | None = None
    """How a word is cut. evaluation/page/cuts.js has a function for each rule."""
    joins: NDArray[np.int64] | None = None
    """The steps that join two tokens into a third, the earliest first. Each row has the left, right and joined id."""
    longest_word: int | None = None
    """A word with more characters than this is the unknown token."""
    scores: NDArray[np.float32] | None = None
    """What each id adds to a sum, or NaN if it never matches text."""
    unknown_score: float | None = None
    uncounted_prefix: str = ""
    """What a token's length in symbols leaves out, such as ##."""
