"""A regression slope whose interval allows for the gaps."""

import numpy as np
from scipy import stats

from skts_impute import AutoregressiveImputer, gaps, pool

rng = np.random.default_rng(0)
x = np.convolve(rng.standard_normal(1009), np.ones(10) / 3, mode="valid")
truth = np.column_stack([x, 0.5 * x + rng.standard_normal(1000)])
X = gaps.hide(truth, gaps.block_mask(truth, 0.3, random_state=0))

imputer = AutoregressiveImputer(calibrate=True, random_state=0).fit(X)
single = stats.linregress(*imputer.transform(X).T)
fits = [stats.linregress(*draw.T) for draw in imputer.sample(X, n_draws=20)]
pooled = pool([fit.slope for fit in fits], [fit.stderr**2 for fit in fits], df_complete=998)
print("true slope   0.500")
print(f"single fill  {single.slope:.3f} +- {1.96 * single.stderr:.3f}")
print(f"pooled       {pooled.estimate:.3f} +- {pooled.interval()[1] - pooled.estimate:.3f}")
