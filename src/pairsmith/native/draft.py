"""Many keys' values from a SharedCache, in order, with the misses answered later and together.

Memory is slow to answer but quick to stream, so nothing here waits for one key. `look_up` takes many keys. A value
that lies in its key's home slot is copied to the draft at once, and any other leaves a gap. A key that the cache lacks
becomes a question. The caller answers a few hundred at once, and `fill` puts all together:

    keys       "the"  " zyx"  " internationalization"  " cat"  " zyx"
    words      7                                       9
    gaps              ?       [5 6] in the arena               ?          questions: " zyx"
    fill       7      3 4     5 6                      9       3 4        if the answer is [3 4]
"""

# mypy cannot see the methods that draft.pxd defines.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.pairsmith.native.atomics import load_acquire
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.draft import RECENT, RUN_STEP, Debt, Gap, p_Debt, p_Gap
from cython.cimports.pairsmith.native.probes import LONGEST_IN_SLOT, CacheSlot, p_CacheSlot, p_KeyProbe, probe_keys
from cython.cimports.pairsmith.native.shared_cache import (
    FARTHEST,
    IN_SLOT,
    CacheHandle,
    Entry,
    Value,
    kind_tag,
    p_Entry,
    state_for,
)
from cython.cimports.pairsmith.native.table import same_bytes
from cython.cimports.pairsmith.native.types import (
    i64,
    key_at,
    key_size_at,
    p_Keys,
    p_u8,
    p_u32,
    prefetch,
    u32,
    u64,
    unlikely,
)

_NO_WORDS = cython.declare(u32[4])  # what a mark's gap points at


class Draft:
    """One thread's. The caller may append to `words` itself. Its cache must be open from `look_up` until `fill`."""

    probes: Any
    deferred: Any
    recent: Any

    def __init__(self, cache: CacheHandle, kind: u64) -> None:
        self.cache, self.kind = cache, kind
        self.words, self.gaps, self.marks, self.debts = Buffer(), Buffer(), Buffer(), Buffer()
        self.questions, self.question_keys = Buffer(), Buffer()
        self.asked = 0

    def look_up(self, keys: p_Keys) -> cython.int:
        """Append each key's value, or a gap. An empty key leaves a mark."""
        probe_keys(keys, self.cache.generation.homes, kind_tag(self.kind), self.probes)
        first: i64 = self.gap_count()
        gaps: p_Gap = cast(p_Gap, self.gaps.reserve(keys.count * cython.sizeof(Gap)))
        count: i64 = self._copy_from_homes(keys.count, gaps)
        self.gaps.set_end(gaps + count)
        self._search(keys, gaps, count)
        at: i64
        for at in range(count):
            key: p_u8 = key_at(keys, self.deferred[at])
            size: i64 = key_size_at(keys, self.deferred[at])
            gap: p_Gap = gaps + at
            if not size:
                gap.words = _NO_WORDS
                self.marks.push_u32(first + at)
            elif gap.words == NULL or (size > LONGEST_IN_SLOT and not _is_record_of(gap, key, size)):
                self._ask(self.probes + self.deferred[at], key, size, first + at)
        return 0

    def _copy_from_homes(self, count: i64, gaps: p_Gap) -> i64:
        """The loop that sees every key. Each that it cannot serve is `deferred` with a gap; it returns how many."""
        target: p_u32 = self.words.reserve_u32(IN_SLOT * count)
        start: p_u32 = self.words.as_u32()
        probes: p_KeyProbe = self.probes
        deferred: i64 = 0
        at: i64
        for at in range(count):
            home: p_CacheSlot = probes[at].home
            state: u64 = state_for(load_acquire(address(home.tail)), probes + at)
            if unlikely(state > IN_SLOT or home.head != probes[at].head):
                self.deferred[deferred], gaps[deferred].position = at, target - start
                deferred += 1
                _send_for_others(home)
            else:
                memcpy(target, home.words, cython.sizeof(home.words))  # all four, however many count
                target += state
        self.words.set_end(target)
        return deferred

    def _search(self, keys: p_Keys, gaps: p_Gap, count: i64) -> cython.void:
        """Point each gap at what is probably its key's value, or at NULL. Each loop sends for what is read next."""
        at: i64
        for at in range(count):
            index: u32 = self.deferred[at]
            if key_size_at(keys, index) > LONGEST_IN_SLOT:
                probe: p_KeyProbe = self.probes + index
                self.cache.generation.probe_hashed(key_at(keys, index), key_size_at(keys, index), self.kind, probe)
                prefetch(probe.home)
                _send_for_others(probe.home)
        for at in range(count):
            value: Value = self.cache.generation.find(self.probes + self.deferred[at])
            gaps[at].words, gaps[at].count = value.words, value.count
            prefetch(value.words)

    def _ask(self, probe: p_KeyProbe, key: p_u8, size: i64, gap: u32) -> cython.int:
        """A rare key often comes again at once, so `recent` has the latest question for each of some homes."""
        recent: p_u32 = self.recent + cast(u64, probe.home) // cython.sizeof(CacheSlot) % RECENT
        if recent[0] >= self.asked or not _asks_for(self, recent[0], probe, key, size):
            recent[0] = self.asked
            question: p_Entry = cast(p_Entry, self.questions.reserve(cython.sizeof(Entry)))
            question.probe, question.start, question.size = probe[0], self.question_keys.size, size
            self.question_keys.append_padded(key, size)
            self.questions.set_end(question + 1)
            self.asked += 1
        debt: p_Debt = cast(p_Debt, self.debts.reserve(cython.sizeof(Debt)))
        debt.gap, debt.question = gap, recent[0]
        self.debts.set_end(debt + 1)
        return 0

    def mark(self) -> cython.int:
        """Have `fill` say where the present end comes to lie."""
        self.marks.push_u32(self.gap_count())
        gap: p_Gap = cast(p_Gap, self.gaps.reserve(cython.sizeof(Gap)))
        gap[0] = Gap(words=address(_NO_WORDS[0]), count=0, position=self.words.count_u32())
        self.gaps.set_end(gap + 1)
        return 0

    def fill(self, out: Buffer, marks: Buffer) -> cython.int:
        """Once each question has its answer: move all to `out`, and append each mark's place there to `marks`."""
        questions: p_Entry = self.question(0)
        gaps: p_Gap = self.first_gap()
        debt: p_Debt = cast(p_Debt, self.debts.data)
        while debt < cast(p_Debt, self.debts.end()):
            gaps[debt.gap].words = questions[debt.question].value.words
            gaps[debt.gap].count = questions[debt.question].value.count
            debt += 1
        self._splice(out)
        at: i64
        for at in range(self.marks.count_u32()):
            marks.push_i64(gaps[self.marks.as_u32()[at]].position)
        if self.asked:
            self.cache.generation.keep(questions, self.asked, self.question_keys.data)
        self.words.size = self.gaps.size = self.marks.size = self.debts.size = 0
        self.questions.size = self.question_keys.size = self.asked = 0
        return 0

    def _splice(self, out: Buffer) -> cython.int:
        """Append the words and the gaps' values in turns. Afterwards each gap's position is that in `out`."""
        words: p_u32 = self.words.as_u32()
        gaps: p_Gap = self.first_gap()
        total: i64 = self.words.count_u32()
        at: i64
        for at in range(self.gap_count()):
            total += gaps[at].count
        target: p_u32 = out.reserve_u32(total)
        start: p_u32 = out.as_u32()
        done: u32 = 0
        for at in range(self.gap_count()):
            target = _copy(target, words + done, gaps[at].position - done, RUN_STEP)
            done = gaps[at].position
            gaps[at].position = target - start
            target = _copy(target, gaps[at].words, gaps[at].count, IN_SLOT)
        out.set_end(_copy(target, words + done, self.words.count_u32() - done, RUN_STEP))
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _send_for_others(home: p_CacheSlot) -> cython.void:
    """The slots after a home lie in at most two cache lines."""
    prefetch(home + 1)
    prefetch(home + FARTHEST - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(target: p_u32, source: p_u32, count: i64, step: i64) -> p_u32:
    """Copy in whole steps, at least one, and return the end of the words that count."""
    memcpy(target, source, step * cython.sizeof(u32))
    done: i64 = step
    while done < count:
        memcpy(target + done, source + done, step * cython.sizeof(u32))
        done += step
    return target + count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_record_of(gap: p_Gap, key: p_u8, size: i64) -> cython.bint:
    """In the arena, a long key follows its value."""
    return same_bytes(key, cast(p_u8, gap.words + gap.count), size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _asks_for(draft: Draft, number: u32, probe: p_KeyProbe, key: p_u8, size: i64) -> cython.bint:
    question: p_Entry = draft.question(number)
    if question.probe.head != probe.head or question.probe.tail != probe.tail:
        return False
    return size <= LONGEST_IN_SLOT or memcmp(key, draft.question_key(number), size) == 0
