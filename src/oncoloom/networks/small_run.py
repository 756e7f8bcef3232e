"""`panda.pass_messages` as one compiled call, for the samples of a small problem.

There a step takes microseconds, and Python's calls between the kernels would take most of the time
and keep other threads waiting.
"""

from oncoloom.arrays import Floats, Ints
from oncoloom.networks import cpu, panda, tile_kernels
from oncoloom.runtime.jit import compiled

_next_diagonal = compiled()(panda.next_diagonal)


@compiled()
def take_steps(
    network: tuple[Floats, Floats, Floats],
    cooperativity: tuple[Floats, Floats],
    coexpression: tuple[Ints, Floats, tuple[Floats, Floats, Floats, Floats, Floats], Floats],
    alpha: float,
    steps: int,
) -> float:
    """Update the network in place, and return the last distance. Each side is its ``arrays``."""
    (weights, rows, columns), (matrix, p_diagonal) = network, cooperativity
    pairs, c_diagonal, (tiles, blocks, norms, product, sums), scratch = coexpression
    distance = 0.0
    for step in range(steps):
        rate = alpha if step else 0.0
        p_product, p_squares, p_spread = cpu.absorb_few(matrix, weights, rows, rate)
        tile_kernels.pack(weights, columns, blocks, norms, product, sums)
        tile_kernels.absorb(pairs, rate, tiles, blocks, norms, product, sums, scratch)
        c_squares, c_spread = tile_kernels.summarise(sums, len(columns))
        if step:
            p_diagonal = _next_diagonal(p_diagonal, p_spread, alpha, step - 1)
            c_diagonal = _next_diagonal(c_diagonal, c_spread, alpha, step - 1)
        p, c = (p_product, p_squares, p_diagonal), (product, c_squares, c_diagonal)
        distance = cpu.blend_weights(weights, rows, columns, p, c, alpha)
    return distance
