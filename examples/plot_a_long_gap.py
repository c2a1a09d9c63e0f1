"""Hide five days of one camera, fill them, and draw the result to long_gap.png."""

from skts_impute import AutoImputer, plot
from skts_impute.datasets import load_pedestrians

counts, camera = load_pedestrians(), "261 Queen Street"
gappy = counts.copy()
gappy.loc["2023-11-16":"2023-11-20", camera] = None

imputer = AutoImputer(effort="fast", random_state=0).fit(gappy)
ax = plot.fills(
    gappy,
    imputer.transform(gappy),
    camera,
    interval=imputer.transform_interval(gappy),
    truth=counts,
)
ax.set_ylabel("people an hour")
ax.figure.set_size_inches(10, 3.2)
ax.figure.savefig("long_gap.png", dpi=110)
print("wrote long_gap.png")
