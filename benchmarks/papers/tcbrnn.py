"""TCBRNN's experiments: its Candidates 1, the tasks after imputation, and its three sweeps."""

import numpy as np
from sklearn.metrics import roc_auc_score

import skts_impute as si
from benchmarks.downstream import forest
from benchmarks.papers.data import load, paper_options, run_all, show, standardize
from benchmarks.papers.sasa import with_plain_lstm
from skts_impute import gaps, metrics

TRAINING_HOURS = 360


def imputers(options, **changes):
    network = options.brief | changes
    return {
        "mean": si.InterpolationImputer(method="mean"),
        "linear": si.InterpolationImputer(),
        "MF": si.MatrixFactorizationImputer(method="mf"),
        "CP": si.TensorCompletionImputer(method="cp"),
        "TRMF": si.MatrixFactorizationImputer(),
        "LATC": si.TensorCompletionImputer(),
        "BRITS": si.BRITSImputer(**network),
        "TCBRNN, published": si.TCBRNNImputer(form="published", max_epochs=10).set_params(
            **network
        ),
        "TCBRNN": si.TCBRNNImputer(**network),
    }


def impute(imputer, truth, rate=0.1):
    mask = gaps.point_mask(truth, rate, random_state=0)
    filled = imputer.set_params(random_state=0).fit_transform(gaps.hide(truth, mask))
    errors = {
        "RMSE": metrics.rmse(truth, filled, mask),
        "MRE %": 100 * metrics.mre(truth, filled, mask),
    }
    return filled, errors


def on_air(imputer, air, n_hours, options, forecast=True):
    """Stations side by side. An LSTM then forecasts the next day's PM2.5 an hour ahead."""
    past = air[:, : air.shape[1] - 24][:, -n_hours:]
    filled, errors = impute(imputer, np.hstack(past))
    if not forecast:
        return errors
    filled = np.stack(np.hsplit(filled, len(air)))
    windows = si.sliding_windows(filled, 13)
    model = with_plain_lstm(si.SASARegressor)(segments=[12], random_state=0, **options.brief)
    model.fit(windows[:, :-1], windows[:, -1, 0])
    inputs = si.InterpolationImputer(method="previous").fit_transform(
        np.hstack([filled[:, -12:], air[:, -24:]])
    )
    truth = air[:, -24:, 0].ravel()
    predicted = model.predict(si.sliding_windows(inputs, 13)[:, :-1])
    return errors | {"forecast RMSE": metrics.rmse(truth[:, None], predicted[:, None])}


def on_icu(imputer, X, y):
    filled, errors = impute(imputer, X)
    rows, split = si.SeriesFeatures("flatten").fit_transform(filled), len(X) * 3 // 4
    risks = forest(100).fit(rows[:split], y[:split]).predict_proba(rows[split:])[:, 1]
    return errors | {"mortality AUC": roc_auc_score(y[split:], risks)}


def on_watch(imputer, X, rate=0.1):
    return impute(imputer, X, rate)[1]


def main():
    options = paper_options(__doc__, parts=["table", "sweeps"])
    air = standardize(load(options, "papers/beijing35", (3, 72, 2))[0])
    icu, deaths = load(options, "suite/icu", (40, 8, 3))
    icu, watch = (
        standardize(icu),
        standardize(load(options, "papers/watch_exercises", (12, 20, 2))[0][::3]),
    )
    if "table" in options.parts:
        tasks = {
            "icu": (on_icu, icu, deaths),
            "air": (on_air, air, TRAINING_HOURS, options),
            "watch": (on_watch, watch),
        }
        jobs = {
            (task, name): (function, imputer, *arguments)
            for task, (function, *arguments) in tasks.items()
            for name, imputer in imputers(options).items()
        }
        results = run_all(jobs, options)
        for task in tasks:
            show(f"Candidates 1: {task}", results.loc[task].dropna(axis=1))
    if "sweeps" in options.parts:
        jobs = {
            (f"watch, {rate:.0%} missing", name): (on_watch, imputers(options)[name], watch, rate)
            for rate in (0.2, 0.4, 0.8)
            for name in ("mean", "linear", "MF", "LATC", "TCBRNN")
        }
        for size in (24, 48, 128):
            imputer = imputers(options, hidden_size=size)["TCBRNN"]
            jobs[f"air, hidden size {size}", "TCBRNN"] = (
                on_air,
                imputer,
                air,
                TRAINING_HOURS,
                options,
                False,
            )
        for hours in (120, 240):
            jobs[f"air, last {hours} hours", "TCBRNN"] = (
                on_air,
                imputers(options)["TCBRNN"],
                air,
                hours,
                options,
                False,
            )
        show("Sweeps, RMSE", run_all(jobs, options)["RMSE"].unstack())


if __name__ == "__main__":
    main()
