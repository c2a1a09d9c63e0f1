"""``skts-impute compare``."""

from argparse import Namespace

from ..comparison import compare
from .dataset import Dataset, make_imputer
from .formats import open_table
from .main import say


def run(options: Namespace) -> None:
    table = open_table(options.input, options.encoding, options.sheet)
    data = Dataset.read(table.cells, table.delimiter, options)
    imputers = {method: make_imputer(method, options) for method in options.methods}
    ranking = compare(imputers, data.X, random_state=options.seed)
    say(data.describe())
    say("Errors on hidden readings, in standard deviations. Skill 0 is linear interpolation.")
    print(ranking.rename_axis(None).to_string(float_format="{:.3f}".format))
