"""WordPiece's kernel. reference.py has the same in plain Python.

u n a f f a b l e     "una" is the longest token that starts the word
      f f a b l e     "##ff" is the longest inner token here
          a b l e     "##able"

Each search is one walk down a trie, which remembers the last token that it passed.
"""

import cython
from cython import cast
from cython.cimports.pairsmith.models.one_by_one import OneByOneSegmenter
from cython.cimports.pairsmith.models.segmenter import LOST, Traced, p_Traced, push_traced
from cython.cimports.pairsmith.models.trie import ROOT, Node, Trie, is_reached_by, p_Node, token_at
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i32, i64, p_u8, unlikely


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _longest_token(nodes: p_Node, text: p_u8, start: i64, size: i64) -> Traced:
    """The longest token that the text has at `start`. It is empty if there is none."""
    token: Traced = Traced(LOST, start, start)
    node: Node = Node(ROOT, 0)
    at: i64
    for at in range(start, size):
        node = nodes[node.base + text[at]]
        if not is_reached_by(node, text[at]):
            break
        id_: i32 = token_at(node)
        token.id = id_ if id_ >= 0 else token.id
        token.end = at + 1 if id_ >= 0 else token.end
    return token


class WordPieceSegmenter(OneByOneSegmenter):
    """`longest_word` counts symbols."""

    def __init__(
        self, first_tokens: Trie, inner_tokens: Trie, longest_word: i64, unknown_id: i64, byte_level: bool
    ) -> None:
        OneByOneSegmenter.__init__(self, unknown_id, byte_level)
        self.first_tokens, self.inner_tokens, self.longest_word = first_tokens, inner_tokens, longest_word

    def cut(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        """A word that is too long, or has a dead end, is unknown as a whole."""
        if unlikely(size > self.longest_word) and self.symbols(text, size) > self.longest_word:
            return push_traced(tokens, LOST, 0, size)
        nodes: p_Node = self.first_tokens.nodes
        start: i64 = 0
        while start < size:
            token: Traced = _longest_token(nodes, text, start, size)
            if token.end == start:
                tokens.clear()
                return push_traced(tokens, LOST, 0, size)
            cast(p_Traced, tokens.reserve(cython.sizeof(Traced)))[0] = token
            tokens.size += cython.sizeof(Traced)
            nodes, start = self.inner_tokens.nodes, token.end
        return 0
