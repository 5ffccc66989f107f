"""Every way to split a token into two others. A vocabulary has about a million places to try, so this is a kernel."""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.table import Table
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, p_u64
from cython.cimports.pairsmith.native.utf8 import is_continuation


def splits_in_two(tokens: Strings, limit: i64, *, are_text: cython.bint = False) -> Any:
    """A row for each split, with the places of its two parts and of the token. It stops soon after `limit` rows.

    The tokens must differ from each other. The rows follow their order, and a token's rows go from left to right.
    If the tokens `are_text`, no character is split.
    """
    search: _Search = _Search(tokens)
    at: i64
    cut: i64
    for at in range(tokens.count()):
        text: p_u8 = tokens.start(at)
        size: i64 = tokens.size(at)
        for cut in range(1, size):
            if not (are_text and is_continuation(text[cut])):
                search.try_cut(at, text, cut, size)
        if search.rows.count_u32() > 3 * limit:
            break
    search.look_up()
    return search.rows.array("uint32").reshape(-1, 3)


@cython.final
@cython.cclass
class _Search:
    """Halves wait in a batch, since many look-ups at once are several times as fast."""

    places: Table  # each token's place plus one, as its count
    has_size: Buffer
    halves: KeyBatch
    owners: Buffer  # the token of each two halves
    found: Buffer
    rows: Buffer

    def __init__(self, tokens: Strings) -> None:
        self.places, self.halves = Table(), KeyBatch()
        self.has_size, self.owners, self.found, self.rows = Buffer(), Buffer(), Buffer(), Buffer()
        at: i64
        for at in range(tokens.count()):
            self.halves.push(tokens.start(at), tokens.size(at), at + 1)
            if self.halves.is_full():
                self.places.add_batch(self.halves)
        self.places.add_batch(self.halves)
        self.has_size.zeroed(self.places.longest + 1)
        for at in range(tokens.count()):
            self.has_size.data[tokens.size(at)] = True

    @cython.cfunc
    def try_cut(self, token: i64, text: p_u8, cut: i64, size: i64) -> cython.int:
        if not self.has_size.data[cut] or not self.has_size.data[size - cut]:  # this spares a long token nearly all
            return 0
        self.halves.push(text, cut, 0)
        self.halves.push(text + cut, size - cut, 0)
        self.owners.push_u32(token)
        return self.look_up() if self.halves.is_full() else 0

    @cython.cfunc
    def look_up(self) -> cython.int:
        self.found.clear()
        self.places.read_batch(self.halves, self.found)
        at: i64
        for at in range(self.owners.count_u32()):
            pair: p_u64 = self.found.as_u64() + 2 * at
            if pair[0] and pair[1]:
                row: p_u32 = self.rows.extend_u32(3)
                row[0], row[1], row[2] = pair[0] - 1, pair[1] - 1, self.owners.as_u32()[at]
        self.owners.clear()
        return 0
