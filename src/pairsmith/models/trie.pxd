cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    LABEL_BITS = 9
    LABEL_MASK = (1 << LABEL_BITS) - 1
    ROOT = 1  # the base of the root's children
    NO_CHILDREN = 0  # the base of a leaf, at which nothing matches

# `tag` has one more than the id of the token that ends here, above one more than the byte that leads here.
cdef struct Node:
    u32 base
    u32 tag
ctypedef Node* p_Node

# A token while the trie is built. `rest` and `end` bound those of its bytes that have no node yet.
cdef struct Key:
    u32 rest
    u32 end
    u32 id
    u32 byte  # by which it is sorted
ctypedef Key* p_Key

# The keys that go on below a node.
cdef struct Group:
    u32 parent
    u32 first
    u32 last
ctypedef Group* p_Group


cdef p_u8 copy_to_huge_pages(Buffer table, Buffer memory) except NULL


@cython.final
cdef class Trie:
    cdef Buffer memory
    cdef p_Node nodes
    cdef readonly i64 longest
    cdef Buffer pairs

    cdef i64 find(self, p_u8 text, i64 size) noexcept nogil

# The child for a byte is `nodes[base + byte]`, if this says so.
cdef inline bint is_reached_by(Node node, u32 byte) noexcept nogil:
    return node.tag & LABEL_MASK == byte + 1

# The id of the token that ends at a node, or -1.
cdef inline i32 token_at(Node node) noexcept nogil:
    return <i32>(node.tag >> LABEL_BITS) - 1

# That child or, with no branch, the empty node at place 0.
cdef inline Node child_of(p_Node nodes, u32 base, u32 byte) noexcept nogil:
    return nodes[(base + byte) & -<u32>is_reached_by(nodes[base + byte], byte)]
