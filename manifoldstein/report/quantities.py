"""Points, angles and parameters as the file's owner would write them."""

from dataclasses import replace
from typing import Any

import numpy as np

from manifoldstein.data.forms import Angles, Form, Numbers, TwoAngles, form_named
from manifoldstein.geometry.projective import Projective
from manifoldstein.io.data import Data, point_parameters
from manifoldstein.io.lengths import AngleAndLength
from manifoldstein.io.planes import SIDED
from manifoldstein.models.axial import Watson
from manifoldstein.models.conditional.regression import NaturalRegression, NormalRegression
from manifoldstein.models.independent import Independent
from manifoldstein.models.mixture import Mixture
from manifoldstein.models.von_mises import VonMises, VonMisesFisher
from manifoldstein.plots.dials import SYMBOLS

MOST_WRITTEN = 16  # numbers of one parameter
LABELS = {
    "mu": "mean",
    "kappa": "κ",
    "rho": "ρ",
    "sigma": "σ",
    "beta": "β",
    "major": "major axis",
    "cov": "covariance",
    **dict.fromkeys("acs", "shape"),  # SciPy's names, for the laws of a length
    "crystal_axis": "crystal axis",
    "sample_axis": "sample axis",
}
NATURAL_PARAMETERS = {VonMises: "κ·(cos mean, sin mean)", VonMisesFisher: "κ times the mean's unit vector"}


def numbers_text(value: Any, largest: float = 0) -> str:
    if np.size(value) > MOST_WRITTEN:
        return "(see --json)"
    if np.ndim(value) and np.size(value) == 1:
        return numbers_text(np.ravel(value)[0])
    if np.ndim(value):
        return f"({', '.join(numbers_text(item, np.abs(value).max()) for item in value)})"
    if abs(value) <= 1e-12 * largest:
        return "0"
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _in_unit(value: float, form: Form, units: str | None) -> str:
    """To about a tenth of a degree, or to two digits if it is smaller than that allows."""
    decimals = max(0, round(3.5 - np.log10(form.turn)))
    value = round(value, 9) + 0.0  # which also turns -0 into 0
    number = f"{value:.2g}" if 0 < abs(value) < 10 ** (1 - decimals) else f"{value:.{decimals}f}"
    return number + SYMBOLS.get(str(units), "")


def angular_form(data: Data) -> Form:
    """A form in whose units an angle on the manifold is given. Files without angles get degrees."""
    form = data.form.angle if isinstance(data.form, AngleAndLength) else data.form
    in_own_units = isinstance(form, Angles) or (form.angular and form.units != "hours")
    return form if in_own_units else form_named("angles", "degrees")


def angle_value(data: Data, radians: Any) -> Any:
    """Angles on the manifold, in the file's units."""
    return (np.asarray(radians) / angular_form(data).radians).tolist()


def own_angle_text(data: Data, value: float) -> str:
    """An angle that is in the file's units already."""
    return _in_unit(value, angular_form(data), angular_form(data).units)


def angle_text(data: Data, radians: float) -> str:
    return own_angle_text(data, angle_value(data, radians))


def row_text(data: Data, row: Any) -> str:
    """A point that is written like a row of the file, such as "declination 16.3°, inclination -81.6°"."""
    form, values = data.form, np.ravel(row).tolist()
    if isinstance(form, AngleAndLength):
        return f"{own_angle_text(data, values[0])}, {data.names[1]} {values[1]:.4g}"
    if isinstance(form, Angles):
        texts = [own_angle_text(data, value) for value in values]
    elif form.angular:
        # Beside a right ascension in hours, the declination is in degrees.
        texts = [_in_unit(values[0], form, form.units), *(own_angle_text(data, each) for each in values[1:])]
    else:
        texts = [f"{value:.5g}" if isinstance(form, Numbers) else f"{value:.3f}" for value in values]
    if len(values) > MOST_WRITTEN:
        return "(see --json)"
    if len(values) == 1:
        return texts[0]
    if len(values) != len(data.names):  # as for the two angles of a generalized von Mises law
        return " and ".join(texts)
    return ", ".join(f"{name} {text}" for name, text in zip(form.roles or data.names, texts, strict=True))


def row_of(data: Data, point: Any) -> list[float]:
    """One point of a result, as a row of the file."""
    sample = tuple(np.asarray(part)[None] for part in point) if isinstance(point, tuple) else [point]
    return list(data.express(sample)[0].tolist())


def _line_text(data: Data, row: Any) -> str:
    """An axis that is no plane, though the file's rows may be: the fold axis of a girdle of poles."""
    if data.form.name not in SIDED or data.form.name == "trend-plunge":
        return row_text(data, row)
    lines = form_named("trend-plunge", data.form.units)
    return row_text(replace(data, form=lines), lines.write(data.form.to_points(np.array([row])))[0])


def _regression_text(data: Data, model: NaturalRegression | NormalRegression) -> str:
    rows = zip(["intercept", *data.given_names], model.coefficients, strict=True)
    terms = "; ".join(f"{name} {numbers_text(row)}" for name, row in rows)
    if isinstance(model, NormalRegression):
        return f"coefficients of the mean: {terms}; covariance {numbers_text(model.cov)}"
    return f"coefficients of {NATURAL_PARAMETERS.get(model.kind, 'the natural parameter')}: {terms}"


def label_of(data: Data, name: str) -> str:
    if isinstance(data.manifold, Projective) and name in ("mu", "mode"):
        return "axis" if name == "mu" else "main axis"
    return LABELS.get(name, name)


def value_text(data: Data, model: Any, name: str, value: Any) -> str:
    """One entry of `Data.parameters`, with its label."""
    label = label_of(data, name)
    if isinstance(model, Watson) and name == "mu" and model.kappa < 0:
        return f"axis of the girdle ({_line_text(data, value)})"
    if name == "mode" or name in point_parameters(model):
        is_plain = len(data.names) == 1 or (label == "mean" and isinstance(data.form, TwoAngles))
        return f"{label} {row_text(data, value)}" if is_plain else f"{label} ({row_text(data, value)})"
    if name == "sigma" and isinstance(data.form, Angles):
        return f"{label} {own_angle_text(data, value)}"
    if name == "axes":
        return f"main axis ({row_text(data, value[0])}); least axis ({_line_text(data, value[-1])})"
    return f"{label} {numbers_text(value)}"


def parameters_text(data: Data, model: Any) -> str:
    """The parameters that can be taken in at a glance."""
    if isinstance(model, Mixture):
        parts = zip(model.weights, model.components, strict=True)
        return " and ".join(f"{weight:.0%} with [{parameters_text(data, part)}]" for weight, part in parts)
    if isinstance(model, NaturalRegression | NormalRegression):
        return _regression_text(data, model)
    if isinstance(model, Independent) and isinstance(data.form, AngleAndLength):
        pairs = zip(data.names, data.factors(), model.factors, strict=True)
        return "; ".join(f"{name}: {parameters_text(part, factor)}" for name, part, factor in pairs)
    shown = data.parameters(model)
    left_out = {"symmetry", "loc"} | ({"A", "F", "cov"} if shown.keys() & {"axes", "mode"} else set())
    names = [name for name in shown if name not in left_out]
    return "; ".join(value_text(data, model, name, shown[name]) for name in names)
