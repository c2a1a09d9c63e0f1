"""Seconds per epoch of a PyPOTS network. Runs in the peers' own environment.

Usage: time_pypots.py WINDOWS.npy NETWORK; the last line printed is the figure.
"""

import sys
import time

import numpy as np
from pypots import imputation
from pypots.optim import Adam

NETWORKS = {
    "SAITS": (
        imputation.SAITS,
        1e-3,
        {"n_layers": 2, "d_model": 256, "n_heads": 4, "d_k": 64, "d_v": 64, "d_ffn": 128}
        | {"dropout": 0.1, "batch_size": 32},
    ),
    "BRITS": (imputation.BRITS, 3e-3, {"rnn_hidden_size": 256, "batch_size": 64}),
    "M-RNN": (imputation.MRNN, 5e-3, {"rnn_hidden_size": 64, "batch_size": 64}),
    "US-GAN": (imputation.USGAN, None, {"rnn_hidden_size": 256, "batch_size": 64}),
}


def epoch_seconds(name, windows):
    network, lr, settings = NETWORKS[name]
    if lr:
        settings = settings | {"optimizer": Adam(lr=lr)}
    _, n_steps, n_features = windows.shape
    model = network(n_steps, n_features, epochs=1, device="cpu", verbose=False, **settings)
    model.fit({"X": windows[:64]})  # torch's one-off start-up is not the peer's cost
    start = time.perf_counter()
    model.fit({"X": windows})
    return time.perf_counter() - start


if __name__ == "__main__":
    print(epoch_seconds(sys.argv[2], np.load(sys.argv[1])))
