"""The GRUI GANs on icu, by error and by mortality; and GRUI against a plain GRU."""

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import skts_impute as si
from benchmarks.papers.data import load, paper_options, run_all, show, standardize
from benchmarks.papers.tcbrnn import on_icu
from skts_impute import gaps
from skts_impute.neural import GRUICell
from skts_impute.neural.layers import Dense
from skts_impute.neural.training import Network


class GRUIClassifier(Network):
    """Reads the values and the gaps side by side. With its decay held at 1 it is a plain GRU."""

    def __init__(self, n_inputs, n_outputs, criterion, decays, rng):
        super().__init__()
        self.cell, self.output = GRUICell(n_inputs // 2, 64, rng=rng), Dense(64, n_outputs, rng)
        self.criterion, self.decays = criterion, decays

    def forward(self, x):
        values, elapsed = x.transpose(0, 1).chunk(2, dim=-1)
        return self.output(self.cell.scan(values, elapsed * self.decays)[-1])

    def loss(self, x, labels):
        return self.criterion(self(x), labels)

    def structure(self, x):
        return torch.zeros(len(x), x.shape[2], x.shape[2])


def recurrent_auc(decays, X, y, seed, options):
    inputs = np.concatenate([np.nan_to_num(X), gaps.time_since_reading(X)], axis=-1)
    build = staticmethod(lambda n, k, criterion, rng: GRUIClassifier(n, k, criterion, decays, rng))
    kind, split = type("Recurrent", (si.SASAClassifier,), {"build_network": build}), len(X) * 3 // 4
    model = kind(segments=[X.shape[1]], random_state=seed, **options.brief).fit(
        inputs[:split], y[:split]
    )
    return {"mortality AUC": roc_auc_score(y[split:], model.predict_proba(inputs[split:])[:, 1])}


def main():
    options = paper_options(__doc__, seeds=3, search_steps=400)
    X, y = load(options, "suite/icu", (40, 8, 3))
    X, searches = standardize(X), 2 if options.quick else options.search_steps
    imputers = {
        "mean": si.InterpolationImputer(method="mean"),
        "two-stage": si.GANImputer(method="two_stage", search_steps=searches, **options.brief),
        "E2GAN": si.GANImputer(method="e2gan", **options.brief),
        "ours": si.GANImputer(**options.brief),
        "ours, no critic": si.GANImputer(adversarial_weight=0, **options.brief),
    }
    jobs = {("imputer", name, 0): (on_icu, imputer, X, y) for name, imputer in imputers.items()}
    for name, decays in {"GRUI": 1.0, "GRU": 0.0}.items():
        jobs |= {
            ("classifier", name, seed): (recurrent_auc, decays, X, y, seed, options)
            for seed in range(options.seeds)
        }
    show("icu", run_all(jobs, options).groupby(level=[0, 1], sort=False).mean())


if __name__ == "__main__":
    main()
