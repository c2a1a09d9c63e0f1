"""The parameters that the neural imputers share."""

from dataclasses import dataclass
from typing import Any, Self

from ..base import BaseImputer
from ..neural.training import Training
from ..panel.limits import Limits
from ..utils.parameters import check_count


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkImputer(BaseImputer):
    """An imputer whose method trains a network."""

    window: int | str = "auto"
    period: Any = "auto"
    hidden_size: int = 64
    max_epochs: int = 20
    steps_per_epoch: int | str = "auto"
    patience: int = 10
    lr: float = 3e-3
    batch_size: int | str = "auto"
    device: str = "auto"
    callbacks: list[Any] | None = None

    _limits = Limits(bytes_at_work=160)
    _reported = ("period", "n_iter", "net")

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as in scikit-learn.

        Parameters
        ----------
        **params : dict
            The new values. A new ``device`` also applies to a network that is already fitted.

        Returns
        -------
        self
            This imputer.
        """
        if "device" in params and hasattr(self, "net_"):
            self.net_.prediction_device = params["device"]
        return super().set_params(**params)

    def _settings(self, *own: str) -> dict[str, Any]:
        """The method's arguments: the shared ones, checked, and the parameters named in ``own``."""
        check_count("window", self.window, also=("auto",))
        names = ("window", "period", "hidden_size", *own)
        return {name: getattr(self, name) for name in names} | {"training": Training.of(self)}
