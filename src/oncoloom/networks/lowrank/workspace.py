"""Memory that samples use in turn. Fresh pages from the system would take a seventh of the time."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from oncoloom.arrays import Floats
from oncoloom.networks.simd import aligned_zeros


class Workspaces:
    """Holds one block for each sample that ran at once. Threads may share it."""

    def __init__(self) -> None:
        self._spare: list[Floats] = []

    @contextmanager
    def borrowed(self, shapes: Sequence[tuple[int, ...]]) -> Iterator[list[Floats]]:
        """Arrays that hold whatever was left in them. Rows are whole numbers of vectors."""
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        try:
            block = self._spare.pop()
        except IndexError:
            block = np.empty(0, np.float32)
        if len(block) < ends[-1]:
            block = aligned_zeros((ends[-1],), np.float32)
        parts = np.split(block, ends)[:-1]
        yield [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        self._spare.append(block)

    def release(self) -> None:
        """Give the memory back."""
        self._spare.clear()
