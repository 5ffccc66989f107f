"""BPE training, slow and obvious: count everything again before each merge."""

from collections import Counter
from itertools import pairwise


def train(words, alphabet, special, vocab_size, min_frequency, max_token_length):
    """`words` maps strings of symbols to counts. Returns the tokens in id order, and the merges."""
    tokens = list(dict.fromkeys([*special, *sorted(alphabet)]))
    spelled = [(list(word), count) for word, count in words.items()]
    merges = []
    while len(tokens) < vocab_size:
        counts = Counter()
        for word, count in spelled:
            for left, right in pairwise(word):
                if len(left + right) <= max_token_length:
                    counts[left, right] += count
        if not counts or max(counts.values()) < min_frequency:
            break
        ids = {token: id_ for id_, token in enumerate(tokens)}
        best = min(counts, key=lambda pair: (-counts[pair], ids[pair[0]], ids[pair[1]]))
        merges.append(best)
        tokens.append("".join(best))
        for word, _ in spelled:
            at = 0
            while at < len(word) - 1:
                if (word[at], word[at + 1]) == best:
                    word[at : at + 2] = [tokens[-1]]
                at += 1
    return tokens, merges
