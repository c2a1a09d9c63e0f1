"""``skts-impute demo``."""

from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import make_pipeline

from .. import gaps
from ..comparison import compare
from ..datasets import load_pedestrians
from ..imputers.auto import AutoImputer
from ..imputers.autoregressive import AutoregressiveImputer
from ..imputers.interpolation import InterpolationImputer
from ..imputers.tensor import TensorCompletionImputer
from .options import Options

_TARGET = "261 Queen Street"


def run(options: Options) -> None:
    counts = load_pedestrians()
    print(f"Hourly pedestrian counts at {counts.shape[1]} Auckland cameras, {len(counts)} hours")
    print("(Heart of the City Auckland, CC BY 4.0).")
    mask = gaps.block_mask(counts, 0.2, length=(6, 48), random_state=0)
    imputers = {
        "AutoImputer, fast": AutoImputer(effort="fast", random_state=0),
        "autoregression": AutoregressiveImputer(random_state=0),
        "tensor completion": TensorCompletionImputer(random_state=0),
        "linear interpolation": InterpolationImputer(),
    }
    print("\nA fifth of the readings are hidden, 6 to 48 hours at a time, and filled again.")
    print("Errors are in standard deviations:\n")
    print(compare(imputers, counts, mask=mask).round(3).to_string())

    known = counts[_TARGET].notna()
    X, y = gaps.hide(counts, mask)[known].drop(columns=_TARGET), counts[_TARGET][known]
    split = len(X) * 3 // 4
    print(f"\nA Pipeline of each imputer and a random forest tells the count at {_TARGET}")
    print("from the other, gappy cameras. Mean error in the last three weeks, in people an hour:\n")
    for name, imputer in imputers.items():
        forest = RandomForestRegressor(50, max_features=0.5, random_state=0)
        pipeline = make_pipeline(imputer, forest).fit(X[:split], y[:split])
        print(f"{name:22}{mean_absolute_error(y[split:], pipeline.predict(X[split:])):6.1f}")
