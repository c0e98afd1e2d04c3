"""Small linear systems, solved in a fixed order: LAPACK's rounding can change with its thread count."""

from tabxai.kernels.jit import Array, lean_kernel


@lean_kernel
def solve_in_place(matrices: Array, sides: Array) -> None:
    """Replace each `sides[i]` (k × r) by the solution for the positive definite `matrices[i]`, which is overwritten."""
    size, width = sides.shape[1], sides.shape[2]
    for system in range(len(matrices)):
        matrix, side = matrices[system], sides[system]
        for pivot in range(size):
            for other in range(size):
                if other != pivot:
                    factor = matrix[other, pivot] / matrix[pivot, pivot]
                    target, source = matrix[other, pivot:], matrix[pivot, pivot:]
                    for at in range(len(target)):
                        target[at] -= factor * source[at]
                    for at in range(width):
                        side[other, at] -= factor * side[pivot, at]
        for pivot in range(size):
            for at in range(width):
                side[pivot, at] /= matrix[pivot, pivot]
