"""``skts-impute compare``."""

from argparse import Namespace

from ..comparison import compare
from .dataset import make_imputer, read_file
from .main import say


def run(options: Namespace) -> None:
    _, data = read_file(options)
    imputers = {method: make_imputer(method, options) for method in options.methods}
    ranking = compare(imputers, data.X, random_state=options.seed)
    say(data.describe())
    say("Errors on hidden readings, in standard deviations. Skill 0 is linear interpolation.")
    print(ranking.rename_axis(None).to_string(float_format="{:.3f}".format))
