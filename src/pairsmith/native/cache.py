"""A bounded cache from byte strings to lists of 32-bit words, whose misses are answered later and together.

Memory is slow to answer but quick to stream, so nothing here waits for one key. `look_up` takes many keys and
appends their values to a draft. For a key that is absent it leaves a hole and notes a question; the caller answers
a few hundred questions at once, and `fill` puts the draft and the answers together:

    keys       "the" " zyx" " cat" " zyx"
    draft      [7]   hole 0 [9]    hole 0         questions  0: " zyx"
    fill [3 4] [7 3 4 9 3 4]

A key belongs to one cache line of two slots, and a third key evicts one. A slot holds

    head, tail   a key of up to 15 bytes with its size in the top byte; or a longer key's hash and size
    low, high    up to four words, with their number in the top byte; or, by that byte, an offset in the arena
                 (IN_ARENA: sizes, words and a long key are there) or the number of an open question (ASKED)

Words must be below 2**24, and every key must be followed by 16 readable bytes.
"""

import os
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import hash_bytes, same_bytes
from cython.cimports.pairsmith.native.types import (
    Hole,
    Question,
    Slot,
    i64,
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

_IN_ARENA = cython.declare(u64, 0x80)
_ASKED = cython.declare(u64, 0x40)
_LONG = cython.declare(u64, 0xFF << 56)
_LONGEST_KEPT = cython.declare(i64, 256)
_MASKS = cython.declare(u64[32], [(1 << 8 * size) - 1 >> half & 2**64 - 1 for size in range(16) for half in (0, 64)])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find(line: p_Slot, head: u64, tail: u64, otherwise: p_Slot) -> p_Slot:
    """Without a branch: which slot it is cannot be predicted."""
    slot: p_Slot = line + (((line[1].head ^ head) | (line[1].tail ^ tail)) == 0)
    different: u64 = -cast(u64, ((slot.head ^ head) | (slot.tail ^ tail)) != 0)
    return cast(p_Slot, cast(u64, slot) ^ (cast(u64, slot) ^ cast(u64, otherwise)) & different)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _line_of(slots: p_Slot, line_count: u64, head: u64, tail: u64, seed: u64) -> p_Slot:
    mixed: u64 = (head ^ seed) * cast(u64, 0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> 32 ^ tail) * cast(u64, 0xD6E8FEB86659FD93)
    return slots + 2 * ((mixed >> 32) * line_count >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _append(target: Buffer, source: p_u8, size: i64) -> cython.int:
    """In whole strides, which a Buffer's slack allows at both ends."""
    if unlikely(target.size + size > target.capacity):
        target.reserve(size)
    place: p_u8 = target.data + target.size
    target.size += size
    memcpy(place, source, 48)
    if size > 48:
        memcpy(place + 48, source + 48, size - 48)
    return 0


class Cache:
    """Grows with use to at most `limit` bytes, half for slots and half for the arena. One thread at a time."""

    absent: Slot
    probes: Any

    def __init__(self, limit: i64) -> None:
        self.most_lines, self.most_arena = max(limit // 128, 1), limit // 2
        self.seed = int.from_bytes(os.urandom(8))  # results never depend on it; crafted collisions do
        self.memory, self.arena = Buffer(), Buffer()
        self.draft, self.holes, self.questions, self.texts = Buffer(), Buffer(), Buffer(), Buffer()
        self.absent.high = _ASKED << 56
        self.slots, self.line_count, self.inserted, self.asked = NULL, 0, 0, 0
        self._rebuild(min(cast(u64, 1024), self.most_lines), False)

    def look_up(self, keys: p_Keys) -> cython.int:
        """Append each key's value, or a hole, to the draft. An empty key leaves a mark."""
        self._probe(keys)
        count: i64 = keys.count
        target: p_u8 = self.draft.reserve(16 * count)
        words = cython.declare(u64[2])
        at: i64
        for at in range(count):
            probe: p_Probe = self.probes + at
            slot: p_Slot = probe.slot
            size: u64 = slot.high >> 56
            if size <= 4:
                words[0], words[1] = slot.low, slot.high << 8 >> 8
                memcpy(target, words, 16)
                target += 4 * size
                continue
            self.draft.size = target - self.draft.data
            self._look_closely(probe, keys.text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at])
            if unlikely(self.draft.size + 16 * (count - at) > self.draft.capacity):
                self.draft.reserve(16 * (count - at))
            target = self.draft.data + self.draft.size
        self.draft.size = target - self.draft.data
        return 0

    def _probe(self, keys: p_Keys) -> cython.void:
        """Prefetch every key's line; then find every key's slot, and prefetch what it has in the arena."""
        slots: p_Slot = self.slots
        line_count: u64 = self.line_count
        seed: u64 = self.seed
        text: p_u8 = keys.text
        bound: p_i64 = keys.bounds
        end: p_Probe = self.probes + keys.count
        probe: p_Probe = self.probes
        words = cython.declare(u64[2])
        while probe < end:
            size: u64 = bound[1] - bound[0]
            if size < 16:
                memcpy(words, text + bound[0], 16)
                head: u64 = words[0] & _MASKS[2 * size]
                tail: u64 = words[1] & _MASKS[2 * size + 1] | (size + 1) << 56
            else:
                head, tail = hash_bytes(text + bound[0], min(cast(i64, size), _LONGEST_KEPT), seed), _LONG | size
            probe.head, probe.tail, probe.slot = head, tail, _line_of(slots, line_count, head, tail, seed)
            prefetch(probe.slot)
            probe, bound = probe + 1, bound + 1
        arena: p_u8 = self.arena.data
        probe = self.probes
        while probe < end:
            slot: p_Slot = _find(probe.slot, probe.head, probe.tail, address(self.absent))
            record: p_u8 = arena + (slot.low & -(slot.high >> 63))
            prefetch(record)
            prefetch(record + 56)
            probe.slot = slot
            probe += 1

    def _look_closely(self, probe: p_Probe, key: p_u8, size: i64) -> cython.int:
        """A slot that another key has taken since `_probe` is ASKED, so every such change ends up here."""
        slot: p_Slot = probe.slot
        if slot.high >> 63:
            record: p_u32 = cast(p_u32, self.arena.data + slot.low)
            if size < 16 or same_bytes(key, cast(p_u8, record + 1 + record[0]), size):
                return _append(self.draft, cast(p_u8, record + 1), 4 * record[0])
        if not size:
            return self._hole(-1)
        slot = _find(self._line(probe.head, probe.tail), probe.head, probe.tail, NULL)
        if slot != NULL and slot.high >> 56 == _ASKED:
            question: p_Question = cast(p_Question, self.questions.data) + slot.low
            if size < 16 or same_bytes(key, self.texts.data + question.start, size):
                return self._hole(slot.low)
        return self._ask(probe, key, size)

    def _ask(self, probe: p_Probe, key: p_u8, size: i64) -> cython.int:
        question: p_Question = cast(p_Question, self.questions.extend(cython.sizeof(Question)))
        question.head, question.tail, question.start, question.size = probe.head, probe.tail, self.texts.size, size
        _append(self.texts, key, size)
        line: p_Slot = self._line(probe.head, probe.tail)
        if size <= _LONGEST_KEPT and _find(line, probe.head, probe.tail, NULL) == NULL:
            # The first slot has the older key, which is likelier to be frequent; it seldom gives way.
            self.inserted += 1
            slot: p_Slot = line + (line.tail != 0 and (line[1].tail == 0 or self.inserted & 7 != 0))
            slot.head, slot.tail, slot.low, slot.high = probe.head, probe.tail, self.asked, _ASKED << 56
        self.asked += 1
        return self._hole(self.asked - 1)

    def mark(self) -> cython.int:
        """Have `fill` say where the draft's present end comes to lie."""
        return self._hole(-1)

    def _hole(self, question: i64) -> cython.int:
        hole: p_Hole = cast(p_Hole, self.holes.extend(cython.sizeof(Hole)))
        hole.position, hole.question = self.draft.size, question
        return 0

    def fill(self, answers: p_u32, ends: p_i64, out: Buffer, marks: Buffer) -> cython.int:
        """Answer i is answers[ends[i]:ends[i + 1]]. Move the draft to `out`, and each mark's word offset to `marks`."""
        hole: p_Hole = cast(p_Hole, self.holes.data)
        done: i64 = 0
        at: i64
        while cast(p_u8, hole) < self.holes.data + self.holes.size:
            _append(out, self.draft.data + done, hole.position - done)
            done, at = hole.position, hole.question
            if at < 0:
                cast(p_i64, marks.extend(8))[0] = out.size // 4
            else:
                _append(out, cast(p_u8, answers + ends[at]), 4 * (ends[at + 1] - ends[at]))
            hole += 1
        _append(out, self.draft.data + done, self.draft.size - done)
        for at in range(self.asked):
            self._store(cast(p_Question, self.questions.data) + at, answers + ends[at], ends[at + 1] - ends[at])
        self.draft.size = self.holes.size = self.questions.size = self.texts.size = self.asked = 0
        if unlikely(self.arena.size > self.most_arena):
            self._rebuild(self.line_count, False)
        elif unlikely(self.inserted > self.line_count and self.line_count < self.most_lines):
            self._rebuild(min(4 * self.line_count, self.most_lines), True)
        return 0

    def _store(self, question: p_Question, words: p_u32, count: i64) -> cython.int:
        slot: p_Slot = _find(self._line(question.head, question.tail), question.head, question.tail, NULL)
        if slot == NULL or slot.high >> 56 != _ASKED:
            return 0
        if count <= 4 and question.size < 16:
            memcpy(address(slot.low), words, 16)
            slot.high = slot.high << 8 >> 8 | cast(u64, count) << 56
            return 0
        slot.low, slot.high = self.arena.size, _IN_ARENA << 56
        cast(p_u32, self.arena.extend(4))[0] = count
        _append(self.arena, cast(p_u8, words), 4 * count)
        return _append(
            self.arena, self.texts.data + question.start, (question.size + 3) & -4 if question.size > 15 else 0
        )

    def _line(self, head: u64, tail: u64) -> p_Slot:
        return _line_of(self.slots, self.line_count, head, tail, self.seed)

    def _rebuild(self, line_count: u64, keep_arena: cython.bint) -> cython.int:
        """Move to new memory. Lines keep their order, so both sides are streamed."""
        with cython.gil:
            old_memory: Buffer = self.memory
            self.memory = Buffer()
            with cython.nogil:
                old: p_Slot = self.slots
                end: p_Slot = old + 2 * self.line_count
                self.slots, self.line_count = cast(p_Slot, self.memory.fresh(64 * line_count)), line_count
                self.arena.size *= keep_arena
                while old < end:
                    if old.tail and (keep_arena or not old.high >> 63):
                        line: p_Slot = self._line(old.head, old.tail)
                        line[line.tail != 0] = old[0]
                    old += 1
            del old_memory
        return 0
