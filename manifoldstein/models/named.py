"""A model's parameters by name, each with the kind of thing that it is."""

from dataclasses import dataclass, replace

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.projective import Projective
from manifoldstein.geometry.sphere import Sphere
from manifoldstein.geometry.stiefel import SpecialOrthogonal
from manifoldstein.geometry.torus import wrap
from manifoldstein.geometry.turns import is_rotations, turns
from manifoldstein.models.axial import AngularCentralGaussian, Bingham
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.fisher_bingham import FisherBingham
from manifoldstein.models.independent import Independent
from manifoldstein.models.matrix_bingham import MatrixBingham
from manifoldstein.models.matrix_fisher import MatrixFisher
from manifoldstein.models.mixture import Mixture
from manifoldstein.models.model import Model
from manifoldstein.models.parameters import move_angle, move_size, move_unit
from manifoldstein.models.truncated import Truncated
from manifoldstein.models.wrapped import move_rho


@dataclass(frozen=True)
class Parameter:
    value: Array
    space: Manifold | None = None  # of a direction, an axis or a rotation
    is_angle: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)
    idle: Array | None = None  # a way in which the value can move without changing the law

    def offset(self, other: Array) -> Array:
        """From this value to another, as a flat vector."""
        if self.space is not None:
            return np.asarray(turns(self.space, self.value, other[None])[0])
        return np.ravel(wrap(other - self.value) if self.is_angle else other - self.value)


def _owners(model: Model, prefix: str = "") -> list[tuple[str, Model]]:
    """The model and those within it, each with the start of its parameters' names."""
    if isinstance(model, Truncated):
        return _owners(model.whole, prefix)
    if isinstance(model, Mixture):
        parts = [_owners(part, f"{prefix}components[{i}].") for i, part in enumerate(model.components)]
        return [*(owner for part in parts for owner in part), (prefix, model)]
    if isinstance(model, Independent):
        parts = [_owners(part, f"{prefix}factors[{i}].") for i, part in enumerate(model.factors)]
        return [owner for part in parts for owner in part]
    return [(prefix, model)]


def _own_values(model: Model) -> dict[str, Array]:
    """In the fit's own normalisation, and with the mode where no parameter gives it."""
    if isinstance(model, Mixture):
        return {"weights": model.weights}
    values = {name: np.asarray(getattr(model, name)) for name in model.parameter_names}
    if type(model) is Bingham:
        exponents, axes = np.linalg.eigh(model.A)
        return {"A": model.A - exponents[-1] * np.eye(len(axes)), "mode": axes[:, -1]}
    if isinstance(model, AngularCentralGaussian):
        cov = model.cov * len(model.cov) / np.trace(model.cov)
        return {"cov": cov, "mode": np.linalg.eigh(cov)[1][:, -1]}
    if type(model) is MatrixFisher and model.F.shape == (3, 3):
        values["mode"] = SpecialOrthogonal(3).project(model.F[None] / np.abs(model.F).max())[0]
    return {name: value for name, value in values.items() if value.dtype.kind in "fi"}


def values_of(model: Model) -> dict[str, Array]:
    """Named as in Python: "kappa", "components[0].mu", "factors[1].scale"."""
    return {
        prefix + name: value for prefix, owner in _owners(model) for name, value in _own_values(owner).items()
    }


def _is_axis(model: BuiltIn, name: str, value: Array) -> bool:
    """Whether the vector's sign makes no difference to the law."""
    points = model.manifold.pack(model.manifold.random_uniform(8, 0))
    return bool(
        np.allclose(model.log_density_at(points), model.replaced(**{name: -value}).log_density_at(points))
    )


def _described(model: Model, name: str, value: Array) -> Parameter:
    plain = Parameter(value)
    if isinstance(model, Mixture):
        return replace(plain, bounds=(0, 1))
    if not isinstance(model, BuiltIn):
        return plain
    move = model.moves.get(name)
    if name == "mode" or (name == "mean" and is_rotations(model.manifold)):
        return replace(plain, space=model.manifold)
    if move is move_unit:
        return replace(plain, space=(Projective if _is_axis(model, name, value) else Sphere)(len(value) - 1))
    if name == "A" and isinstance(model, Bingham | FisherBingham | MatrixBingham):
        return replace(plain, idle=np.eye(len(value)))
    if isinstance(model, AngularCentralGaussian):
        return replace(plain, idle=value)
    if move is move_size or move is move_rho:
        return replace(plain, bounds=(0, np.inf if move is move_size else 1))
    return replace(plain, is_angle=move is move_angle)


def parameters_of(model: Model) -> dict[str, Parameter]:
    return {
        prefix + name: _described(owner, name, value)
        for prefix, owner in _owners(model)
        for name, value in _own_values(owner).items()
    }
