"""Keys that are hard on a hash table."""

_SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 50, 256, 257, 300]


def random_keys(rng, count):
    """Distinct keys, with sizes around each boundary. Many differ only in one byte, or in zeros at their end."""
    keys = {}
    while len(keys) < count:
        key = bytearray(rng.choice([b"\0", b"a", b"\xff"]) * rng.choice(_SIZES))
        for _ in range(rng.randint(0, 2)):
            key[rng.randrange(len(key))] = rng.randrange(256)
        keys[bytes(key)] = None
    return list(keys)
