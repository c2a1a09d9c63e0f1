"""SASA, its ablations, a source-only LSTM and a random forest, on shifted domains."""

import itertools
import time

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks.papers.data import load, paper_options, show
from skts_impute import AutoImputer, SASAClassifier, SASARegressor, sliding_windows
from skts_impute.neural.layers import Dense, fused_lstm
from skts_impute.neural.training import Network

VARIANTS = {
    "SASA": {},
    "no alpha alignment": {"alpha_weight": 0},
    "no beta alignment": {"beta_weight": 0},
    "no alignment": {"alpha_weight": 0, "beta_weight": 0},
}
CITIES = ["beijing", "tianjin", "guangzhou", "shenzhen"]


class PlainLSTM(Network):
    def __init__(self, n_variables, n_outputs, criterion, rng):
        super().__init__()
        self.lstm, self.output = fused_lstm(n_variables, 64, rng), Dense(64, n_outputs, rng)
        self.criterion = criterion

    def forward(self, x):
        return self.output(self.lstm(x.transpose(0, 1))[0][-1])

    def loss(self, x, labels):
        return self.criterion(self(x), labels)

    def structure(self, x):
        return torch.zeros(len(x), x.shape[2], x.shape[2])


def with_plain_lstm(kind):
    """SASA's scaling, validation and training, around an ordinary LSTM."""
    return type("LSTM", (kind,), {"build_network": staticmethod(PlainLSTM)})


def contest(source, target, seed, options, classify, variants):
    """Target labels serve for the score alone, and on other series than were aligned to."""
    (X, y), (X_target, X_test, y_test) = source, target
    kind = SASAClassifier if classify else SASARegressor
    forest = RandomForestClassifier if classify else RandomForestRegressor
    shared = options.brief | {"random_state": seed}
    models = {name: kind(**VARIANTS[name], **shared) for name in variants}
    models["source-only LSTM"] = with_plain_lstm(kind)(**shared)
    models["random forest"] = forest(
        5 if options.quick else 100, min_samples_leaf=3, max_features="sqrt", random_state=seed
    )
    for name, model in models.items():
        start, test = time.perf_counter(), X_test
        if name == "random forest":
            model.fit(X.reshape(len(X), -1), y)
            test = X_test.reshape(len(X_test), -1)
        else:
            model.fit(X, y, X_target=X_target if name in VARIANTS else None)
        seconds = time.perf_counter() - start
        if classify:
            yield name, roc_auc_score(y_test, model.predict_proba(test)[:, 1]), seconds
        else:
            yield name, root_mean_squared_error(y_test, model.predict(test)), seconds


def boilers(options):
    records = {n: load(options, f"papers/sasa_boiler{n}", (1, 200, 4)) for n in (1, 2, 3)}
    return {n: sliding_windows(X[0], 6, y=y[0]) for n, (X, y) in records.items()}


def cities(options):
    """PM2.5 at a window's last hour, from the other eleven variables."""
    records = {city: load(options, f"papers/sasa_air_{city}", (1, 200, 4))[0][0] for city in CITIES}
    return {city: sliding_windows(X[:, :-1], 6, y=X[:, -1]) for city, X in records.items()}


def age_groups(options):
    X, y = load(options, "suite/icu", (120, 8, 3))
    ages = np.random.default_rng(0).uniform(20, 90, len(X))
    if not options.quick:
        readings = pd.read_parquet(options.data / "papers" / "physionet2012_a_long.parquet")
        by_record = readings.query("variable == 'Age'").groupby("record_id")["value"].first()
        ages = by_record[np.load(options.data / "suite" / "icu.npz")["record_ids"]].to_numpy()
    X = AutoImputer(effort="fast", random_state=0).fit_transform(X)[:, -24:]
    groups = {"under 65": ages < 65, "65 and over": ages >= 65}
    return {name: (X[rows], y[rows]) for name, rows in groups.items()}


def halves(X, y):
    """Alternate fortieths: one half to align to, the other to score."""
    is_test = np.arange(len(X)) * 40 // len(X) % 2 == 1
    return X[~is_test], X[is_test], y[is_test]


def run(title, domains, seeds, options, classify, variants=VARIANTS):
    rows = [
        {"pair": f"{a}>{b}", "seed": seed, "model": name, "score": score, "seconds": seconds}
        for a, b in itertools.permutations(domains, 2)
        for seed in range(1 if options.quick else seeds)
        for name, score, seconds in contest(
            domains[a], halves(*domains[b]), seed, options, classify, variants
        )
    ]
    results = pd.DataFrame(rows)
    table = results.pivot_table("score", "model", "pair", sort=False)
    by_seed = results.pivot_table("score", "model", "seed", sort=False)
    seconds = results.groupby("model")["seconds"].max()
    show(
        title,
        table.assign(mean=by_seed.mean(axis=1), sd_of_seeds=by_seed.std(axis=1), seconds=seconds),
    )


def main():
    options = paper_options(__doc__, seeds=3, parts=["boilers", "air", "icu"])
    ends = ["SASA", "no alignment"]
    if "boilers" in options.parts:
        run("Boiler faults, AUC", boilers(options), options.seeds, options, classify=True)
    if "air" in options.parts:
        run("PM2.5, RMSE", cities(options), 1, options, False, ends)
    if "icu" in options.parts:
        run(
            "Mortality across age groups, AUC",
            age_groups(options),
            options.seeds,
            options,
            True,
            ends,
        )


if __name__ == "__main__":
    main()
