"""One thread's counts of the short spans that it has seen lately. Counting one of them costs one read of memory.

A span belongs to one cache line, which has two slots. A third span evicts the one that was seen less often of late,
and that one's count goes to the table that all threads share.

    a line    [ " the"  9120 ] [ " kelp"  2 ]        " sift" comes
              [ " the"  9120 ] [ " sift"  1 ]        " kelp" 2 is sent
"""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.counting.short_spans import (
    EVICTED_AT_ONCE,
    FIRST_SLOT_BITS,
    GROWTH_BITS,
    CountSlot,
    holds,
    line_of,
    p_CountSlot,
    recent_count,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.count_table import Outbox
from cython.cimports.pairsmith.native.probes import NOT_SHORT, SIZE_SHIFT, Homes, p_CacheSlot, p_KeyProbe, probe_keys
from cython.cimports.pairsmith.native.types import i64, p_Keys, p_u8, p_u32, unlikely

from pairsmith.native.table import random_seed

_SLOT_BYTES = cython.declare(i64, cython.sizeof(CountSlot))


class ShortSpans:
    """It grows with use to at most `limit` bytes. After `send_all`, every count has gone through the outbox."""

    homes: Homes
    probes: Any

    def __init__(self, outbox: Outbox, limit: int) -> None:
        self.outbox = outbox
        self.memory, self.evicted = Buffer(), Buffer()
        self.homes.head_factor = random_seed() | 1
        self.homes.tail_factor = random_seed() | 1
        self.most_slot_bits = max((limit // _SLOT_BYTES).bit_length() - 1, 1)
        self._start_afresh(FIRST_SLOT_BITS)

    def size(self) -> int:
        """In bytes."""
        return _SLOT_BYTES << self.slot_bits

    def count(self, spans: p_Keys, long_spans: p_u32) -> i64:
        """Count the short spans. Write the index of each other one to `long_spans`, and return how many those are."""
        probes: p_KeyProbe = self.probes
        probe_keys(spans, self.homes, 0, probes)
        span_count: i64 = spans.count
        next_evicted: p_CountSlot = cast(p_CountSlot, self.evicted.reserve(span_count * _SLOT_BYTES))
        long_count: i64 = 0
        at: i64
        for at in range(span_count):
            probe: p_KeyProbe = probes + at
            slot: p_CountSlot = line_of(probe)
            slot += slot.head != probe.head  # no branch, because it could not be predicted
            if unlikely(not holds(slot, probe)):
                if probe.tail == NOT_SHORT:
                    long_spans[long_count] = at
                    long_count += 1
                    continue
                slot = self._slot_for(probe, address(next_evicted))
            slot.count += 1
        self.evicted.set_end(next_evicted)

        if self.evicted.size >= EVICTED_AT_ONCE * _SLOT_BYTES:
            self._send_evicted()
        if self.evictions >> self.slot_bits and self.slot_bits < self.most_slot_bits:
            self.send_all()
            self._start_afresh(self.slot_bits + GROWTH_BITS)
        return long_count

    def _slot_for(self, probe: p_KeyProbe, next_evicted: cython.pointer[p_CountSlot]) -> p_CountSlot:
        """For a span that was not in its likely slot."""
        line: p_CountSlot = line_of(probe)
        if unlikely(holds(line + 1, probe)):  # the first slot's span has the same head
            return line + 1
        second_gives_way: cython.bint = recent_count(line + 1) < recent_count(line)
        slot: p_CountSlot = line + second_gives_way
        staying: p_CountSlot = line + (not second_gives_way)
        staying.old_count += recent_count(staying) // 4  # so a span that has stopped coming gives way in the end
        next_evicted[0][0] = slot[0]
        next_evicted[0] += slot.count != 0
        self.evictions += slot.count != 0
        slot[0] = CountSlot(head=probe.head, tail=probe.tail, count=0, old_count=0)
        return slot

    def send_all(self) -> cython.int:
        """No span may be counted afterwards."""
        self._send_evicted()
        return self._send(cast(p_CountSlot, self.homes.slots), cast(i64, 1) << self.slot_bits)

    def _send_evicted(self) -> cython.int:
        self._send(cast(p_CountSlot, self.evicted.data), self.evicted.size // _SLOT_BYTES)
        self.evicted.clear()
        return 0

    def _send(self, slots: p_CountSlot, count: i64) -> cython.int:
        at: i64
        for at in range(count):
            slot: p_CountSlot = slots + at
            if slot.count:
                self.outbox.push(cast(p_u8, slot), slot.tail >> SIZE_SHIFT, slot.count)
        return self.outbox.send()

    def _start_afresh(self, slot_bits: i64) -> cython.int:
        self.slot_bits = min(slot_bits, self.most_slot_bits)
        self.homes.slots = cast(p_CacheSlot, self.memory.fresh(_SLOT_BYTES << self.slot_bits))
        self.homes.shift = 64 - self.slot_bits
        self.evictions = 0
        return 0
