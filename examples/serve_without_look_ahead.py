"""Fit on the past, then fill each new row as it arrives."""

from skts_impute import AutoregressiveImputer, gaps
from skts_impute.datasets import load_pedestrians

counts = load_pedestrians().iloc[:, :6]
past, future = counts[:-24], counts[-24:]
imputer = AutoregressiveImputer(causal=True, random_state=0).fit(past)

camera = counts.columns[1]
arriving = gaps.hide(counts, counts.index.isin(future.index)[:, None] & (counts.columns == camera))
for now in future.index[::4]:
    # transform sees only the rows that it is given, so pass recent history with the new row.
    recent = arriving[:now].tail(3 * imputer.period_)
    fill = imputer.transform(recent).loc[now, camera]
    print(f"{now}  filled {fill:5.0f}  true {future.loc[now, camera]:5.0f}")
