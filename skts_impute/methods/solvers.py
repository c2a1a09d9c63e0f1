"""Conjugate gradients for many independent problems held in one vector."""

from collections.abc import Callable

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


class Groups:
    """Which problem each entry of a vector belongs to; quickest where they come in runs."""

    def __init__(self, owners: np.ndarray) -> None:
        self.starts = np.flatnonzero(np.diff(owners, prepend=-1))
        self.sizes = np.diff(self.starts, append=len(owners))
        self.owners = owners[self.starts]

    def dot(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, np.add.reduceat(a * b, self.starts))

    def scale(self, factors: np.ndarray, vector: np.ndarray) -> np.ndarray:
        factors = factors.astype(vector.dtype)[self.owners]
        return vector * (factors if len(factors) == 1 else np.repeat(factors, self.sizes))


def conjugate_gradients(
    hessian: Operator,
    gradient: np.ndarray,
    precondition: Operator,
    groups: Groups,
    max_iter: int,
    tol: float = 1e-3,
) -> np.ndarray:
    """The step that minimises a quadratic with the given gradient and Hessian.

    Each group has its own step sizes and stops on its own, so that what one series gets never
    depends on which others came with it.
    """
    step = np.zeros_like(gradient)
    if not len(gradient):
        return step
    residual = -gradient
    direction = precondition(residual)
    energy = groups.dot(residual, direction)
    goal = np.maximum(energy * tol**2, 1e-30)
    active = energy > goal
    for _ in range(max_iter):
        curved = hessian(direction)
        curvature = groups.dot(direction, curved)
        active &= curvature > 0
        size = np.divide(energy, curvature, out=np.zeros_like(energy), where=active)
        step += groups.scale(size, direction)
        residual = residual - groups.scale(size, curved)
        preconditioned = precondition(residual)
        previous, energy = energy, groups.dot(residual, preconditioned)
        active &= energy > goal
        if not active.any():
            break
        memory = np.divide(energy, previous, out=np.zeros_like(energy), where=active)
        direction = preconditioned + groups.scale(memory, direction)
    return step
