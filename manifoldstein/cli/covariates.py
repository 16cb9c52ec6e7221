"""The columns of --given, as a model sees them."""

import re
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.io.coordinates import period_number
from manifoldstein.io.data import Data


@dataclass(frozen=True)
class Covariate:
    column: str
    period: float | None = None

    @classmethod
    def of(cls, text: str) -> "Covariate":
        """From a column's name, or from one with a period, such as hour:24."""
        match = re.fullmatch(r"(.+):([\d.]+)", text)
        return cls(match[1], period_number(match[2])) if match else cls(text)

    def encoded(self, name: str, values: Array) -> dict[str, Array]:
        if self.period is None:
            return {name: values}
        angles = 2 * np.pi * values / self.period
        return {f"cos({name})": np.cos(angles), f"sin({name})": np.sin(angles)}


def with_covariates(data: Data, covariates: list[Covariate]) -> Data:
    """With only the covariates as `given`. They are its first columns, and any others hold parameters."""
    if data.given is None or not covariates:
        return replace(data, given=None, given_names=())
    encoded: dict[str, Array] = {}
    for covariate, name, values in zip(covariates, data.given_names, data.given.T, strict=False):
        encoded |= covariate.encoded(name, values)
    return replace(data, given=np.column_stack(list(encoded.values())), given_names=tuple(encoded))
