"""The byte alphabet: the 256 printable characters that stand for bytes in a byte-level vocabulary.

>>> to_symbols(" é".encode())
'ĠÃ©'
"""

import codecs

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = {byte: 256 + index for index, byte in enumerate(b for b in range(256) if b not in _PRINTABLE)}

SYMBOLS = "".join(chr(_SHIFTED.get(byte, byte)) for byte in range(256))
"""The symbol of each byte, by byte value."""

_BYTES = {ord(symbol): byte for byte, symbol in enumerate(SYMBOLS)}


def to_symbols(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", SYMBOLS)[0]


def to_bytes(token: str) -> bytes | None:
    """The bytes that a token stands for, or None if it has a character from outside the alphabet."""
    try:
        return codecs.charmap_encode(token, "strict", _BYTES)[0]
    except UnicodeEncodeError:
        return None


def fallback_token(byte: int) -> str:
    """The name that `byte_fallback` gives a byte, such as <0x0A>."""
    return f"<0x{byte:02X}>"
