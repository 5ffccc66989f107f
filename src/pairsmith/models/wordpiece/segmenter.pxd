cimport cython
from pairsmith.models.one_by_one cimport OneByOneSegmenter
from pairsmith.models.trie cimport Trie
from pairsmith.native.types cimport *


@cython.final
cdef class WordPieceSegmenter(OneByOneSegmenter):
    cdef Trie first_tokens
    cdef Trie inner_tokens
    cdef i64 longest_word
