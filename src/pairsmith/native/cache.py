"""A bounded cache from byte strings to lists of 32-bit words, whose misses are answered later and together.

Memory is slow to answer but quick to stream, so nothing here waits for one key. `look_up` takes many keys and
appends their values to a draft. For a key that is absent it leaves a hole and notes a question; the caller answers
a few hundred questions at once, and `fill` puts the draft and the answers together:

    keys       "the" " zyx" " cat" " zyx"
    draft      [7]   hole 0 [9]    hole 0         questions  0: " zyx"
    fill [3 4] [7 3 4 9 3 4]

A key belongs to one cache line of two slots, and a third key evicts one. A slot holds

    head, tail   a key of up to 15 bytes, or a longer key's hash and size. The top byte is `state << 4 | size`
    words        by the state: that many words (0 to 4); their number and offset in the arena, where a long key
                 follows them (IN_ARENA); or the number of an open question (ASKED)

Every key must be followed by 32 readable bytes.
"""

import os
from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.cache import likely_slot
from cython.cimports.pairsmith.native.table import hash_bytes, same_bytes
from cython.cimports.pairsmith.native.types import (
    Hole,
    Question,
    i64,
    p_Fetch,
    p_Hole,
    p_i64,
    p_Keys,
    p_Probe,
    p_Question,
    p_Slot,
    p_u8,
    p_u32,
    prefetch,
    u64,
    unlikely,
)

_IN_ARENA = cython.declare(u64, 8)
_ASKED = cython.declare(u64, 9)
_KEY_BITS = cython.declare(u64, 2**60 - 1)
_NEXT_BITS = {10: 12, 12: 15, 15: 17}  # from 15 on, lines fill huge pages
_LONGEST_KEPT = cython.declare(i64, 256)
# For each size: the masks of head and tail, and the size in its place.
_SHAPES = cython.declare(
    u64[48],
    [*[2 ** (8 * n) - 1 >> half & 2**64 - 1 for half in (0, 64) for n in range(16)], *[n << 56 for n in range(16)]],
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _state(slot: p_Slot, probe: p_Probe) -> u64:
    """The slot's state if it has the probe's tail, else a number above 15."""
    different: u64 = slot.tail ^ probe.tail
    return different << 4 | different >> 60


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(probe: p_Probe) -> p_Slot:
    slot: p_Slot = probe.line
    if slot.head == probe.head and _state(slot, probe) < 16:
        return slot
    return slot + 1 if slot[1].head == probe.head and _state(slot + 1, probe) < 16 else NULL


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _line(slots: p_Slot, shift: u64, head: u64, tail: u64, head_factor: u64, tail_factor: u64) -> p_Slot:
    """Multiply-shift hashing with random factors."""
    return slots + 2 * ((head * head_factor + tail * tail_factor) >> shift)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _hole(holes: Buffer, position: i64, question: i64) -> cython.int:
    if unlikely(holes.size + cast(i64, cython.sizeof(Hole)) > holes.capacity):
        holes.reserve(cython.sizeof(Hole))
    hole: p_Hole = cast(p_Hole, holes.data + holes.size)
    hole.position, hole.question = position, question
    holes.size += cython.sizeof(Hole)
    return 0


class Cache:
    """Grows with use to at most `limit` bytes, half for slots and half for the arena. One thread at a time."""

    probes: Any
    fetches: Any
    seeds: Any

    def __init__(self, limit: i64) -> None:
        self.most_line_bits, self.most_arena = max((limit // 128).bit_length() - 1, 1), min(limit // 2, 1 << 30)
        self.seeds = [int.from_bytes(os.urandom(8)) | 1 for _ in range(3)]  # results never depend on them
        self.memory, self.arena = Buffer(), Buffer()
        self.draft, self.holes, self.questions, self.texts = Buffer(), Buffer(), Buffer(), Buffer()
        self.slots, self.line_bits, self.inserted, self.asked, self.fetching = NULL, 0, 0, 0, 0
        self._rebuild(min(cast(u64, 10), self.most_line_bits), False)

    def look_up(self, keys: p_Keys) -> cython.int:
        """Append each key's value, or a hole, to the draft. An empty key leaves a mark."""
        draft_size: i64 = self.draft.size
        holes_size: i64 = self.holes.size
        self.probe(keys)
        self._copy_values(keys)
        while unlikely(not self._fetch(keys)):
            self.draft.size, self.holes.size = draft_size, holes_size
            self._copy_values(keys)
        return 0

    def probe(self, keys: p_Keys) -> cython.void:
        """Work out every key's line, and send for it."""
        slots: p_Slot = self.slots
        shift: u64 = 64 - self.line_bits
        head_factor: u64 = self.seeds[0]
        tail_factor: u64 = self.seeds[1]
        text: p_u8 = keys.text
        bound: p_u32 = keys.bounds
        end: p_u32 = bound + keys.count
        probe: p_Probe = self.probes
        words = cython.declare(u64[2])
        while bound < end:
            size: u64 = bound[1] - bound[0]
            if unlikely(size - 1 > 14):
                head: u64 = hash_bytes(text + bound[0], min(cast(i64, size), _LONGEST_KEPT), self.seeds[2])
                tail: u64 = size + 1
            else:
                memcpy(words, text + bound[0], 16)
                head, tail = words[0] & _SHAPES[size], words[1] & _SHAPES[16 + size] | _SHAPES[32 + size]
            line: p_Slot = _line(slots, shift, head, tail, head_factor, tail_factor)
            prefetch(line)
            probe.head, probe.tail, probe.line = head, tail, line
            probe, bound = probe + 1, bound + 1

    def _copy_values(self, keys: p_Keys) -> cython.int:
        probe: p_Probe = self.probes
        end: p_Probe = probe + keys.count
        target: p_u32 = cast(p_u32, self.draft.reserve(16 * keys.count))
        self.fetching = 0
        while probe < end:
            slot: p_Slot = likely_slot(probe)
            count: u64 = _state(slot, probe)
            if unlikely(slot.head != probe.head or count > 4):
                self.draft.size = cast(p_u8, target) - self.draft.data
                self._look_closely(keys, probe - self.probes)
                target = cast(p_u32, self.draft.data + self.draft.size)
            else:
                memcpy(target, slot.words, 16)
                target += count
            probe += 1
        self.draft.size = cast(p_u8, target) - self.draft.data
        return 0

    def _look_closely(self, keys: p_Keys, at: i64) -> cython.int:
        probe: p_Probe = self.probes + at
        slot: p_Slot = _find(probe)
        state: u64 = 16 if slot == NULL else slot.tail >> 60
        if state == _IN_ARENA:
            fetch: p_Fetch = self.fetches + self.fetching
            fetch.slot, fetch.record, fetch.position, fetch.key = (
                slot,
                self.arena.data + slot.words[1],
                self.draft.size,
                at,
            )
            prefetch(fetch.record)
            prefetch(fetch.record + 56)
            self.fetching += 1
            fetch.count = slot.words[0]
            if unlikely(self.draft.size + 4 * fetch.count + 16 * (keys.count - at) > self.draft.capacity):
                self.draft.reserve(4 * fetch.count + 16 * (keys.count - at))
            self.draft.size += 4 * fetch.count
            return 0
        if state <= 4:
            return self.draft.append_padded(cast(p_u8, slot.words), 4 * state)
        key: p_u8 = keys.text + keys.bounds[at]
        size: i64 = keys.bounds[at + 1] - keys.bounds[at]
        if not size:
            return _hole(self.holes, self.draft.size, -1)
        if state == _ASKED:
            question: p_Question = cast(p_Question, self.questions.data) + slot.words[0]
            if size < 16 or same_bytes(key, self.texts.data + question.start, size):
                return _hole(self.holes, self.draft.size, slot.words[0])
        return self._ask(probe, slot, key, size)

    def _fetch(self, keys: p_Keys) -> cython.bint:
        """Copy the values from the arena. False if a long key has only another's hash; that one is then forgotten."""
        fetch: p_Fetch = self.fetches
        end: p_Fetch = fetch + self.fetching
        following = cython.declare(u64[4])
        while fetch < end:
            length: i64 = 4 * fetch.count
            size: i64 = keys.bounds[fetch.key + 1] - keys.bounds[fetch.key]
            if size > 15 and unlikely(not same_bytes(keys.text + keys.bounds[fetch.key], fetch.record + length, size)):
                fetch.slot.head = fetch.slot.tail = 0
                return False
            target: p_u8 = self.draft.data + fetch.position
            memcpy(following, target + length, 32)  # copying in whole strides overwrites these
            memcpy(target, fetch.record, 32)
            copied: i64 = 32
            while copied < length:
                memcpy(target + copied, fetch.record + copied, 32)
                copied += 32
            memcpy(target + length, following, 32)
            fetch += 1
        return True

    def _ask(self, probe: p_Probe, present: p_Slot, key: p_u8, size: i64) -> cython.int:
        question: p_Question = cast(p_Question, self.questions.extend(cython.sizeof(Question)))
        question.slot, question.start, question.size = NULL, self.texts.size, size
        self.texts.append_padded(key, size)
        if size <= _LONGEST_KEPT and present == NULL:
            # The first slot has the older key, which is likelier to be frequent; it seldom gives way.
            line: p_Slot = probe.line
            self.inserted += 1
            slot: p_Slot = line + ((line.tail != 0) & ((line[1].tail == 0) | (self.inserted & 7 != 0)))
            slot.head, slot.tail, slot.words[0], question.slot = probe.head, probe.tail | _ASKED << 60, self.asked, slot
        self.asked += 1
        return _hole(self.holes, self.draft.size, self.asked - 1)

    def claim(self, probe: p_Probe) -> p_Slot:
        """A short key's slot, found or taken without evicting; NULL if the key is long or its line is full."""
        slot: p_Slot = _find(probe)
        if slot != NULL or not probe.tail >> 56 or probe.line[1].tail:
            return slot
        slot = probe.line + (probe.line.tail != 0)
        slot.head, slot.tail, self.inserted = probe.head, probe.tail, self.inserted + 1
        return slot

    def mark(self) -> cython.int:
        """Have `fill` say where the draft's present end comes to lie."""
        return _hole(self.holes, self.draft.size, -1)

    def fill(self, out: Buffer, marks: Buffer) -> cython.int:
        """With every question answered, move the draft to `out`, and append each mark's word offset to `marks`."""
        questions: p_Question = cast(p_Question, self.questions.data)
        hole: p_Hole = cast(p_Hole, self.holes.data)
        done: i64 = 0
        at: i64
        while cast(p_u8, hole) < self.holes.data + self.holes.size:
            out.append_padded(self.draft.data + done, hole.position - done)
            done, at = hole.position, hole.question
            if at < 0:
                cast(p_i64, marks.extend(8))[0] = out.size >> 2
            else:
                out.append_padded(cast(p_u8, questions[at].answer), 4 * questions[at].count)
            hole += 1
        out.append_padded(self.draft.data + done, self.draft.size - done)
        for at in range(self.asked):
            prefetch(questions[min(at + 16, self.asked - 1)].slot)
            self._store(questions + at, at)
        self.draft.size = self.holes.size = self.questions.size = self.texts.size = self.asked = 0
        if unlikely(self.arena.size > self.most_arena):
            with cython.gil:
                self._rebuild(self.line_bits, False)
        return self.grow_if_crowded()

    def grow_if_crowded(self) -> cython.int:
        """Fresh memory is dear: past 16 MB, grow only when the slots have been turned over several times."""
        modest: cython.bint = self.line_bits < 18
        if (
            unlikely(self.inserted >> self.line_bits + (0 if modest else 3) != 0)
            and self.line_bits < self.most_line_bits
        ):
            with cython.gil:
                self._rebuild(min(_NEXT_BITS.get(self.line_bits, self.line_bits + 1), self.most_line_bits), True)
        return 0

    def _store(self, question: p_Question, number: i64) -> cython.int:
        slot: p_Slot = question.slot
        if slot == NULL or slot.tail >> 60 != _ASKED or slot.words[0] != number:  # evicted meanwhile
            return 0
        if question.count <= 4 and question.size < 16:
            memcpy(slot.words, question.answer, 16)
            slot.tail = slot.tail & _KEY_BITS | cast(u64, question.count) << 60
            return 0
        slot.tail, slot.words[0], slot.words[1] = (
            slot.tail & _KEY_BITS | _IN_ARENA << 60,
            question.count,
            self.arena.size,
        )
        self.arena.append_padded(cast(p_u8, question.answer), 4 * question.count)
        return self.arena.append_padded(self.texts.data + question.start, question.size if question.size > 15 else 0)

    def _rebuild(self, line_bits: u64, keep_arena: cython.bint) -> cython.int:
        """Move to new memory. Lines keep their order, so both sides are streamed."""
        memory: Buffer = Buffer()
        with cython.nogil:
            slots: p_Slot = cast(p_Slot, memory.fresh(cast(i64, 64) << line_bits))
            old: p_Slot = self.slots
            at: u64
            for at in range(0 if old == NULL else cast(u64, 2) << self.line_bits):
                if old[at].tail and (keep_arena or old[at].tail >> 60 != _IN_ARENA):
                    tail: u64 = old[at].tail & _KEY_BITS
                    line: p_Slot = _line(slots, 64 - line_bits, old[at].head, tail, self.seeds[0], self.seeds[1])
                    line[line.tail != 0] = old[at]
        self.memory, self.slots, self.line_bits = memory, slots, line_bits
        if self.arena.size:  # untouched memory is free, and moving later would break up huge pages
            self.arena.reserve(max(min(self.most_arena, 1 << 26) - self.arena.size, 0))
        self.arena.size *= keep_arena
        return 0
