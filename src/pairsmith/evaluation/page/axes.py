"""Axes with round, evenly spaced ticks."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    """The first and the last are its ends."""
    is_logarithmic: bool = False

    def place(self, value: float) -> float:
        """In percent of the axis."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        share = math.log(value / low, high / low) if self.is_logarithmic else (value - low) / (high - low)
        return round(100 * share, 2)


def linear(low: float, high: float, steps: int = 5) -> Axis:
    """It spans the two values in about so many steps."""
    span = max(high - low, 1e-6) if high > low else 1
    unit = 10.0 ** math.floor(math.log10(span / steps))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if steps * unit * factor >= span)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return Axis([round(step * number, 9) for number in range(first, last + 1)])


def logarithmic(low: float, high: float) -> Axis:
    """Between powers of two."""
    powers = range(math.floor(math.log2(low)), math.ceil(math.log2(high)) + 1)
    return Axis([2.0**power for power in powers], is_logarithmic=True)
