"""The nuclear-norm methods as their papers state them, in plain NumPy: the yardstick for speed."""

import numpy as np
from scipy import linalg

RHO, GROWTH, TOLERANCE = 1e-5, 1.05, 1e-4
LAGS = 6


def shrink_mode(tensor, mode, threshold, spared):
    moved = np.moveaxis(tensor, mode, 0)
    left, values, right = np.linalg.svd(moved.reshape(len(moved), -1), full_matrices=False)
    values[spared:] = np.maximum(values[spared:] - threshold, 0)
    return np.moveaxis(((left * values) @ right).reshape(moved.shape), 0, mode)


def truncated_nuclear_norm(tensor, theta):
    """LRTC-TNN, and HaLRTC for theta 0."""
    missing, z, rho = np.isnan(tensor), np.nan_to_num(tensor), RHO
    size, duals, last = np.linalg.norm(z), np.zeros((3, *z.shape)), z
    spared = np.ceil(theta * np.array(z.shape)).astype(int)
    for _ in range(100 if theta else 200):
        rho *= GROWTH
        parts = np.stack(
            [shrink_mode(z - duals[k] / rho, k, 1 / 3 / rho, spared[k]) for k in range(3)]
        )
        z = np.where(missing, (parts + duals / rho).mean(axis=0), z)
        duals += rho * (parts - z)
        estimate, previous = parts.mean(axis=0), last
        if np.linalg.norm((last := estimate) - previous) < TOLERANCE * size:
            break
    return z


def latc(tensor, spared):
    missing, z, rho = np.isnan(tensor), np.nan_to_num(tensor), RHO
    size, dual, last = np.linalg.norm(z), np.zeros_like(z), z
    filters = np.tile(np.eye(1, LAGS + 1), (len(z), 1))
    for _ in range(100):
        for _ in range(3):
            rho *= GROWTH
            low = sum(shrink_mode(z - dual / rho, k, 1 / 3 / rho, spared) for k in range(3)) / 3
            targets = (rho * low + dual).reshape(len(z), -1)
            smooth = [smoothed(*each, rho) for each in zip(targets, filters, strict=True)]
            z = np.where(missing, np.reshape(smooth, z.shape), z)
            dual += rho * (low - z)
        for series, weights in zip(z.reshape(len(z), -1), filters, strict=True):
            lagged = np.lib.stride_tricks.sliding_window_view(series, LAGS + 1)[:, ::-1]
            weights[1:] = -np.linalg.lstsq(lagged[:, 1:], lagged[:, 0])[0]
        if np.linalg.norm(low - last) < TOLERANCE * size:
            break
        last = low
    return z


def smoothed(target, weights, rho):
    """Solve (lambda P'P + rho I) z = target, with lambda the first rho and P'P a Toeplitz band."""
    band = RHO * np.correlate(weights, weights, "full")[LAGS:] + rho * np.eye(1, LAGS + 1)[0]
    return linalg.solveh_banded(np.tile(band[:, None], len(target)), target, lower=True)
