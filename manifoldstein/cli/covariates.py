"""The columns of --given and --length, as a model sees them."""

import re
from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.torus import Circle
from manifoldstein.io.coordinates import period_number
from manifoldstein.io.data import Data
from manifoldstein.io.lengths import AngleAndLength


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


def with_lengths(data: Data) -> Data:
    """Angles, joined by their last column of `given` as a length."""
    assert data.given is not None
    if data.manifold != Circle():
        raise ValueError(f"--length goes with one column of angles, not with points of {data.manifold}.")
    *names, name = data.given_names
    lengths, form = data.given[:, -1], AngleAndLength.of(data.form)
    if count := np.sum(lengths <= 0):
        raise ValueError(
            f"A length is above 0, but {count} in {name!r} are not. Leave them out with --where '{name}>0'."
        )
    manifold, points = form.read(np.column_stack([data.form.write(data.points), lengths]))
    return replace(
        data,
        points=points,
        manifold=manifold,
        form=form,
        names=(*data.names, name),
        notes=(*data.notes, f"angles {data.form.measure}"),
        notation=None,
        given=data.given[:, :-1] if names else None,
        given_names=tuple(names),
    )
