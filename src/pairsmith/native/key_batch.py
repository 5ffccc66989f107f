"""Keys that are gathered one by one, so that a Table can take them together."""

from cython.cimports.pairsmith.native.types import i64


class KeyBatch:
    """Some keys, each with an amount. Whoever finds it full must hand it to a table before the next push.

    The keys are not copied. They must lie in a Buffer, and stay there until the table has taken them.
    """

    def __init__(self) -> None:
        self.count: i64 = 0
