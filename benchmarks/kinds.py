"""Whether fills and draws of real records are possible, and what bad readings do to them."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.options import parse_options
from benchmarks.tasks import make_estimator
from skts_impute import gaps, regularize

WEATHER = ["temp", "dewp", "humid", "wind_dir", "wind_speed", "precip", "pressure", "visib"]


def new_imputer(options, **parameters):
    return make_estimator(options.imputer).set_params(**parameters)


def load_weather(options):
    table = pd.read_csv(
        options.data / "faults/records/newark_weather.csv", parse_dates=["time_hour"]
    )
    return regularize(table.set_index("time_hour")[WEATHER])


def solar(options):
    truth = pd.read_parquet(options.data / "faults/records/pv.parquet")
    hidden = gaps.block_mask(truth["kw"], 0.15, (3, 72), random_state=0)
    filled = new_imputer(options).fit_transform(truth.mask(hidden, axis=0))
    night = hidden & ((truth.index.hour < 4) | (truth.index.hour > 20))
    yield "times the meter falls", (filled["kwh"].diff() < 0).sum()
    yield "night-time power fills that are 0", (filled["kw"][night] == 0).mean()


def weather(options):
    truth = load_weather(options)
    hidden = gaps.block_mask(truth, 0.1, (2, 24), random_state=0)
    X = truth.mask(hidden)
    imputer = new_imputer(options).fit(X)
    filled, draws = imputer.transform(X), imputer.sample(X, 20)
    north = hidden["wind_dir"] & (truth["wind_speed"] > 0) & ~truth["wind_dir"].between(31, 329)
    turns = ((filled["wind_dir"] - truth["wind_dir"] + 180) % 360 - 180).abs()
    yield "northerlies over 90 degrees off", (turns[north] > 90).mean()
    drawn = pd.concat([filled, *draws])
    yield "fills and draws past a cap", (drawn[["humid", "visib"]] > [100, 10]).sum().sum()
    wet = [(each["precip"][hidden["precip"]] > 0).mean() for each in (truth, *draws)]
    yield "wet hours in draws, over the truth's", np.mean(wet[1:]) / wet[0]
    beyond = np.maximum(drawn.max() - truth.max(), truth.min() - drawn.min()) / truth.std()
    yield "farthest draw outside the readings, in s.d.", beyond[["temp", "humid", "pressure"]].max()


def codes(options):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(
        {"code": rng.choice([1, 3, 17, 25], 150).repeat(rng.geometric(1 / 20, 150))}
    )
    hidden = gaps.block_mask(truth, 0.15, (1, 6), random_state=0)
    filled = new_imputer(options).fit_transform(truth.mask(hidden))
    yield "generated codes that are right", (filled == truth)["code"][hidden["code"]].mean()


def patients(options):
    truth = pd.read_csv(options.data / "faults/records/pbc2.csv")
    static, X = ["age", "sex", "drug"], truth.copy()
    X.loc[truth["id"].duplicated(), static] = np.nan
    imputer = new_imputer(options, time_column="year", series_column="id").fit(X)
    results = [imputer.transform(X), *imputer.sample(X, 2)]
    yield (
        "static values that change",
        sum((r[static] != truth[static]).sum().sum() for r in results),
    )


def countries(options):
    table = pd.read_csv(options.data / "faults/records/gapminder.csv").drop(columns="continent")
    truth = table.set_index(["country", "year"]).astype(float)
    X = truth.mask(np.random.default_rng(0).random(truth.shape) < 0.15)
    is_late = table["country"].isin(truth.index.levels[0][::4]) & (table["year"] < 1970)
    X.loc[is_late.to_numpy(), ["gdpPercap", "pop"]] = np.nan
    filled = new_imputer(options).fit_transform(X)["pop"]
    yield "least population", filled.min()
    yield "relative error of population", (filled / truth["pop"] - 1).abs()[X["pop"].isna()].mean()


def faults(options):
    truth = load_weather(options)[["temp", "dewp", "humid", "wind_speed", "pressure"]][2000:6000]
    hidden = gaps.block_mask(truth, 0.1, (1, 12), random_state=0)
    X, rng = truth.mask(hidden), np.random.default_rng(0)
    is_bad = (rng.random(X.shape) < 0.01) & X.notna()
    signs = rng.choice([-1, 1], X.shape) * truth.std().to_numpy()

    def error(X):
        errors = (new_imputer(options).fit_transform(X) - truth).abs() / truth.std()
        return errors.to_numpy()[hidden].mean()

    clean = error(X)
    for name, values in {
        "-9999": -9999,
        "spikes of 5 s.d.": X + 5 * signs,
        "of 20": X + 20 * signs,
    }.items():
        yield f"error with 1% {name}, over that without", error(X.mask(is_bad, values)) / clean
    table = pd.read_csv(options.data / "faults/records/pv_stale.csv")
    is_stuck = gaps.suspect(table["value_normalized"]) == "stuck"
    yield "labelled stale readings found", is_stuck[table["stale_data_mask"]].mean()


def corpus(options):
    paths = sorted((options.data / "corpus/test").glob("*.parquet"))
    table = pd.concat({path.stem: gaps.summary(pd.read_parquet(path)) for path in paths})
    for (name, kind), part in table[table["kind"] != "real"].groupby([pd.Grouper(level=0), "kind"]):
        print(f"{name}, {kind}: {', '.join(str(column)[:24] for _, column in part.index)}")
    for reasons in (["markers", "spikes"], ["stuck"]):
        yield (
            f"corpus readings taken for {' or '.join(reasons)}",
            table[reasons].sum().sum() / table["observed"].sum(),
        )


if __name__ == "__main__":
    parts = {p.__name__: p for p in (solar, weather, codes, patients, countries, faults, corpus)}
    options = parse_options(__doc__, imputer="AutoImputer()", parts=list(parts))
    warnings.simplefilter("ignore", UserWarning)
    for part in options.parts:
        for label, value in parts[part](options):
            print(f"{label:55}{value:10.4g}", flush=True)
