"""Stopping `pack` when too much of the text becomes the unknown token."""

import copy

import numpy as np

from pairsmith.encoding.findings import Account
from pairsmith.errors import EncodeError, option
from pairsmith.shards.parcels import Parcel

_HARMFUL_SHARE = 0.01
"""Symbols that became the unknown token, for each token."""
_SURE_COUNT = 100_000
"""With so many, the share is judged without waiting for the end of the corpus."""


class TooManyUnknown(EncodeError):
    """The tokenizer does not fit the corpus."""


def check_block(before: Account, parcel: Parcel) -> None:
    """`before` sums up the earlier blocks. Only documents' ends are judged, since blocks vary from run to run."""
    findings = parcel.findings
    most = before.unknown_symbols + findings.unknown_symbols
    if most < _SURE_COUNT or most <= _HARMFUL_SHARE * before.tokens:
        return
    # The sums from the start of the corpus to the end of each document.
    tokens = before.tokens + parcel.ends.array(np.int64)[: findings.documents]
    symbols = np.full(len(tokens), before.unknown_symbols)
    if findings.unknown_tokens:
        symbols += parcel.unknown_by_text.array(np.int64)[: len(tokens)]
    if np.any((symbols >= _SURE_COUNT) & (symbols > _HARMFUL_SHARE * tokens)):
        so_far = copy.copy(before)
        so_far.add(findings)
        raise _refusal(f"so far, {so_far.describe_unknown()}")


def check_total(account: Account) -> None:
    if account.unknown_symbols > _HARMFUL_SHARE * account.tokens:
        raise _refusal(account.describe_unknown())


def _refusal(description: str) -> TooManyUnknown:
    return TooManyUnknown(
        f"{description}, and their text would be lost. Use a tokenizer that covers this corpus, "
        f"or go on with {option('unknown', 'keep')}"
    )
