"""tensorly's masked CP. Runs in the peers' own environment.

Usage: time_tensorly.py TENSOR.npy RANK SWEEPS; writes the completion over the file, prints seconds.
"""

import sys
import time

import numpy as np
import tensorly
from tensorly.decomposition import parafac

if __name__ == "__main__":
    path, rank, sweeps = sys.argv[1], *map(int, sys.argv[2:])
    tensor = np.load(path)
    start = time.perf_counter()
    seen = ~np.isnan(tensor)
    factors = parafac(np.nan_to_num(tensor), rank, sweeps, "random", mask=seen, random_state=0)
    completed = tensorly.cp_to_tensor(factors)
    print(time.perf_counter() - start)
    np.save(path, completed)
