"""``skts-impute compare``."""

from ..comparison import compare
from .console import say
from .filling import make_imputer
from .opening import read_file
from .options import Options
from .summary import describe


def run(options: Options) -> None:
    table, data = read_file(options.read)
    data.check_strays()
    imputers = {x: make_imputer(x, options.model, data.layout) for x in options.model.methods}
    ranking = compare(imputers, data.X, random_state=options.model.seed)
    say("\n".join(describe(data, table.place)))
    say("Errors on hidden readings, in standard deviations. Skill 0 is linear interpolation.")
    print(ranking.rename_axis(None).to_string(float_format="{:.3f}".format))
