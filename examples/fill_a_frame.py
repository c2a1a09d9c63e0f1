"""Fill a dated frame, and see how good the fills are likely to be."""

from skts_impute import AutoImputer, gaps
from skts_impute.datasets import load_pedestrians

counts = load_pedestrians().iloc[:, :6]
print(gaps.summary(counts))

imputer = AutoImputer(effort="fast", random_state=0)
filled = imputer.fit_transform(counts)
print(f"{counts.isna().sum().sum()} gaps before, {filled.isna().sum().sum()} after")
print(imputer.report_.round(3))
