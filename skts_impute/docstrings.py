"""The descriptions of shared parameters, written once for all docstrings."""

import textwrap

_SHARED_PARAMETERS = """\
missing_values : scalar or list, default=np.nan
    Markers such as -200, read as missing beside NaN.
time_column, series_column : column name, default=None
    The columns that identify a row. They leave the output's columns (for the index, in pandas).
keep_keys : bool, default=False
    Keep those columns where they are instead.
max_gap : int, str or timedelta, default=None
    A longer gap stays missing, whole. An integer counts missing steps; ``"6h"`` is the time
    between the readings either side.
min_value, max_value : number, list or dict, default="auto" and None
    Bounds on fills, for all features or for each. ``"auto"``: no fill below 0 for a feature
    with no negative reading in ``fit`` or in the series at hand.
add_indicator : bool, default=False
    Append one was-missing column for each feature.
random_state : int, RandomState, Generator or None, default=None
    Decides all that is random.
verbose : bool or "auto", default="auto"
    ``"auto"`` shows progress on a terminal or in a notebook once work passes two seconds."""

_CLASSICAL_PARAMETERS = """\
calibrate : bool, default=False
    Also fit on data with readings hidden, which ``sample`` and ``transform_interval`` need.
{shared parameters}"""

_NETWORK_PARAMETERS = """\
window : int or "auto", default="auto"
    Rows that the network reads at once; ``"auto"`` is 48, or up to 96 where gaps are long.
period : int, "auto" or None, default="auto"
    Steps in a cycle.
max_epochs, steps_per_epoch : int
    An epoch is that many batches of random windows; ``"auto"`` is 50, or fewer on little data.
patience : int
    Stop after this many epochs with no gain on held-out cells. The best epoch is kept.
lr : float
    The peak learning rate.
batch_size : int or "auto", default="auto"
    ``"auto"`` is 32 windows, or fewer with many features.
device : str, default="auto"
    ``"auto"`` uses a CUDA GPU where there is one. The fitted model is stored on the CPU.
callbacks : list, default=None
    skorch callbacks.
{shared parameters}

Attributes
----------
net_ : skorch.NeuralNet
    With the torch module in ``module_`` and the losses in ``history``."""


def expand(docstring: str) -> str:
    """Replace each placeholder with its text, indented as the placeholder was."""
    blocks = {
        "{classical parameters}": _CLASSICAL_PARAMETERS,
        "{network parameters}": _NETWORK_PARAMETERS,
        "{shared parameters}": _SHARED_PARAMETERS,
    }
    for placeholder, text in blocks.items():
        before = docstring.partition(placeholder)[0]
        margin = before[len(before.rstrip(" ")) :]
        docstring = docstring.replace(placeholder, textwrap.indent(text, margin).lstrip())
    return docstring
