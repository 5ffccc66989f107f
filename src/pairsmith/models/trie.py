"""The tokens as a double array: a tree of bytes in which a step down is one load.

A node has a base, and its child for a byte lies at the base plus that byte. The children of different nodes are
interleaved. No two nodes have the same base, so a node's label tells whose child it is:

    tokens   a, ab, b         (here a counts as 0 and b as 1)

    place    1       2       3
    label    a       b       b
    base     2       -       -          the root's base is 1
    token    a       b       ab

It is built from the top down. The tokens below a node are sorted by their next byte, which gives its children.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
import numpy as np
from cython import address, cast
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pairsmith.models.trie import (
    LABEL_BITS,
    LABEL_MASK,
    NO_CHILDREN,
    ROOT,
    Group,
    Key,
    Node,
    child_of,
    p_Group,
    p_Key,
    p_Node,
    token_at,
)
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_i32, p_i64, p_u8, p_u64, trailing_zeros, u8, u32, u64, u128

_LABELS = cython.declare(i64, 257)  # a byte plus one, or 0 for the root
_HUGE_PAGE = cython.declare(i64, 2 << 20)
_FEW_KEYS = cython.declare(i64, 24)  # so few are sorted by insertion
_REACH = cython.declare(i64, 512)  # places past a base that are looked at, at most
_GROWTH = cython.declare(i64, 1 << 14)  # places that are added at a time
_MOST_PLACES = cython.declare(i64, 1 << 31)
_ABOVE_THE_ROOT = cython.declare(u32, 0)  # no child takes this place, and in the end it is empty


def copy_to_huge_pages(table: Buffer, memory: Buffer) -> p_u8:
    """A table that is read all over would otherwise miss the processor's cache of addresses at most steps."""
    room: i64 = table.size if table.size < _HUGE_PAGE // 8 else (table.size // _HUGE_PAGE + 1) * _HUGE_PAGE
    return cast(p_u8, memcpy(memory.fresh(room), table.data, table.size))


class Trie:
    """`longest` is the size of the longest token."""

    def __init__(self, texts: Strings, ids: Any) -> None:
        """A text is left out if it is empty or its id is negative. Of equal texts the last counts."""
        builder: _Builder = _Builder(texts, np.ascontiguousarray(ids, np.int32))
        with cython.nogil:
            builder.build()
        self.memory, self.longest, self.pairs = Buffer(), builder.longest, builder.pairs
        self.nodes = cast(p_Node, copy_to_huge_pages(builder.nodes, self.memory))

    def __contains__(self, text: bytes) -> bool:
        return self.find(cast(p_u8, text), len(text)) >= 0

    def neighbours(self) -> Any:
        """[x, y] says whether some token has the byte y after the byte x."""
        return self.pairs.array(np.bool_).reshape(_LABELS, 256)[1:]

    def find(self, text: p_u8, size: i64) -> i64:
        """The id of the token with this text, or -1."""
        node: Node = Node(ROOT, 0)
        at: i64
        for at in range(size):
            node = child_of(self.nodes, node.base, text[at])
        return token_at(node)


@cython.final
@cython.cclass
class _Builder:
    text: p_u8
    longest: i64
    keys: Buffer
    spare_keys: Buffer
    groups: Buffer  # a stack
    nodes: Buffer
    pairs: Buffer  # a flag for each label and each byte that follows it
    places: i64
    taken_places: Buffer  # a bit for each
    taken_bases: Buffer
    # Where the search for room starts. Only children fill the holes that larger families leave.
    for_only_child: i64
    for_family: i64

    def __init__(self, texts: Strings, ids: Any) -> None:
        self.text = texts.data.data
        self.keys, self.spare_keys, self.groups = Buffer(), Buffer(), Buffer()
        self.nodes, self.taken_places, self.taken_bases = Buffer(), Buffer(), Buffer()
        self.nodes.reserve(texts.data.size * cython.sizeof(Node))  # untouched memory is free, and moving is not
        self.pairs = Buffer(bytes(_LABELS * 256))
        id_of: p_i32 = cast(p_i32, memory_of(ids))
        key: p_Key = cast(p_Key, self.keys.reserve(texts.count() * cython.sizeof(Key)))
        at: i64
        for at in range(texts.count()):
            if id_of[at] >= 0 and texts.size(at):
                key[0] = Key(texts.start(at) - self.text, texts.start(at + 1) - self.text, id_of[at], 0)
                key += 1
                self.longest = max(self.longest, texts.size(at))
        self.keys.set_end(key)
        self.spare_keys.reserve(self.keys.size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def build(self) -> cython.int:
        self._grow()
        self._push(_ABOVE_THE_ROOT, 0, self.keys.size // cython.sizeof(Key))
        while self.groups.size:
            self.groups.size -= cython.sizeof(Group)
            group: Group = cast(p_Group, self.groups.end())[0]
            if group.last - group.first == 1:
                self._add_chain(group.parent, cast(p_Key, self.keys.data)[group.first])
            else:
                self._add_children(group)
        self._node(_ABOVE_THE_ROOT).base = NO_CHILDREN
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _push(self, parent: u32, first: u32, last: u32) -> cython.int:
        if first < last:
            cast(p_Group, self.groups.reserve(cython.sizeof(Group)))[0] = Group(parent, first, last)
            self.groups.size += cython.sizeof(Group)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _add_chain(self, parent: u32, key: Key) -> cython.int:
        """The nodes that only one token has."""
        at: u32
        for at in range(key.rest, key.end):
            parent = self._add_node(parent, self._give_base(parent, self.text + at, 1), self.text[at])
        self._node(parent).tag |= (key.id + 1) << LABEL_BITS
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _add_children(self, group: Group) -> cython.int:
        keys: p_Key = cast(p_Key, self.keys.data)
        self._sort_by_next_byte(keys + group.first, group.last - group.first)
        labels = cython.declare(u8[257])
        bounds = cython.declare(u32[258])  # of the keys with each label
        count: i64 = 0
        previous: i64 = -1
        at: u32
        for at in range(group.first, group.last):
            labels[count], bounds[count] = keys[at].byte, at
            count += keys[at].byte != previous
            previous = keys[at].byte
        bounds[count] = group.last
        base: u32 = self._give_base(group.parent, labels, count)
        child: i64
        for child in range(count):
            place: u32 = self._add_node(group.parent, base, labels[child])
            self._push(place, bounds[child], self._settle(place, bounds[child], bounds[child + 1]))
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _settle(self, place: u32, first: u32, last: u32) -> u32:
        """Give a node the key that ends there. Those that go on close up, and this returns their new end."""
        keys: p_Key = cast(p_Key, self.keys.data)
        ending: u32 = 0
        kept: u32 = first
        at: u32
        for at in range(first, last):
            key: Key = keys[at]
            keys[kept] = key
            kept += key.rest < key.end
            ending = ending if key.rest < key.end else key.id + 1
        self._node(place).tag |= ending << LABEL_BITS
        return kept

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _sort_by_next_byte(self, keys: p_Key, count: i64) -> cython.void:
        """Each key moves on by that byte. Keys with the same byte keep their order."""
        at: i64
        for at in range(count):
            keys[at].byte = self.text[keys[at].rest]
            keys[at].rest += 1
        if count > _FEW_KEYS:
            _sort_by_counting(keys, count, cast(p_Key, self.spare_keys.data))
        else:
            _sort_by_insertion(keys, count)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _give_base(self, parent: u32, labels: p_u8, count: i64) -> i64:
        """Find a base that no node has, and at which the places for these sorted labels are free."""
        start: p_i64 = address(self.for_only_child) if count == 1 else address(self.for_family)
        base: i64 = max(ROOT, max(start[0], self.for_only_child) - labels[0])
        at: i64
        while True:
            if base + _REACH > self.places:
                self._grow()
            blocked: u64 = _bits_from(self.taken_bases, base)  # a bit for each of 64 bases
            for at in range(count):
                blocked |= _bits_from(self.taken_places, base + labels[at])
            if ~blocked:
                break
            base += 64
        base += trailing_zeros(~blocked)
        start[0] = base + labels[0]
        _set_bit(self.taken_bases, base)
        self._node(parent).base = base
        return base

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_node(self, parent: u32, base: u32, byte: u32) -> u32:
        self.pairs.data[(self._node(parent).tag & LABEL_MASK) * 256 + byte] = True
        _set_bit(self.taken_places, base + byte)
        self._node(base + byte)[0] = Node(NO_CHILDREN, byte + 1)
        return base + byte

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _node(self, place: u32) -> p_Node:
        return cast(p_Node, self.nodes.data) + place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _grow(self) -> cython.int:
        if self.places >= _MOST_PLACES:
            raise MemoryError
        self.places += _GROWTH
        memset(self.nodes.extend(_GROWTH * cython.sizeof(Node)), 0, _GROWTH * cython.sizeof(Node))
        memset(self.taken_places.extend(_GROWTH // 8), 0, _GROWTH // 8)
        memset(self.taken_bases.extend(_GROWTH // 8), 0, _GROWTH // 8)
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bits_from(bits: Buffer, first: u64) -> u64:
    words: p_u64 = bits.as_u64() + first // 64
    return cast(u64, (cast(u128, words[1]) << 64 | words[0]) >> (first % 64))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_bit(bits: Buffer, number: u64) -> cython.void:
    bits.as_u64()[number // 64] |= cast(u64, 1) << (number % 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sort_by_insertion(keys: p_Key, count: i64) -> cython.void:
    at: i64
    for at in range(1, count):
        key: Key = keys[at]
        place: i64 = at
        while place and keys[place - 1].byte > key.byte:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_by_counting(keys: p_Key, count: i64, spare: p_Key) -> cython.void:
    places = cython.declare(u32[257])
    memset(places, 0, cython.sizeof(places))
    at: i64
    for at in range(count):
        places[keys[at].byte + 1] += 1
    for at in range(256):
        places[at + 1] += places[at]
    for at in range(count):
        spare[places[keys[at].byte]] = keys[at]
        places[keys[at].byte] += 1
    memcpy(keys, spare, count * cython.sizeof(Key))
