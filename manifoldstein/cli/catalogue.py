"""The models that the command knows by name."""

import ast
import re
import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import manifoldstein as ms
from manifoldstein.arrays import positive_integer
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.stiefel import OrthonormalMatrices
from manifoldstein.io.data import Data


def _on(kind: type, least: int = 1, most: float = float("inf")) -> Callable[[Manifold], bool]:
    return lambda space: isinstance(space, kind) and least <= space.dim <= most


# For each name, that of the class and the manifolds that it suits.
FAMILIES: dict[str, tuple[str, Callable[[Manifold], bool]]] = {
    "uniform": ("Uniform", lambda space: space.compact),
    "von-mises": ("VonMises", _on(ms.Circle)),
    "wrapped-cauchy": ("WrappedCauchy", _on(ms.Circle)),
    "wrapped-normal": ("WrappedNormal", _on(ms.Circle)),
    "sine-skewed-von-mises": ("SineSkewedVonMises", _on(ms.Circle)),
    "generalized-von-mises": ("GeneralizedVonMises", _on(ms.Circle)),
    "independent-von-mises": ("IndependentVonMises", _on(ms.Torus, 2)),
    "bivariate-von-mises": ("BivariateVonMises", _on(ms.Torus, 2, 2)),
    "cosine-von-mises": ("CosineVonMises", _on(ms.Torus, 2, 2)),
    "multivariate-von-mises": ("MultivariateVonMises", _on(ms.Torus, 3)),
    "von-mises-fisher": ("VonMisesFisher", _on(ms.Sphere)),
    "kent": ("Kent", _on(ms.Sphere, 2, 2)),
    "fisher-bingham": ("FisherBingham", _on(ms.Sphere)),
    "watson": ("Watson", _on(ms.Projective)),
    "bingham": ("Bingham", _on(ms.Projective)),
    "angular-central-gaussian": ("AngularCentralGaussian", _on(ms.Projective)),
    "isotropic-matrix-fisher": ("IsotropicMatrixFisher", _on(OrthonormalMatrices)),
    "matrix-fisher": ("MatrixFisher", _on(OrthonormalMatrices)),
    "matrix-bingham": ("MatrixBingham", _on(ms.Stiefel)),
    "symmetric-fisher": ("SymmetricFisher", _on(Orientations)),
    "normal": ("Normal", _on(ms.Euclidean)),
}
USUAL_MIXTURES = ("von-mises", "von-mises-fisher")


def _suited(space: Manifold) -> list[str]:
    return [name for name, (_, suits) in FAMILIES.items() if suits(space)]


def usual_models(space: Manifold) -> list[str]:
    # Its parameters grow with the square of the dimension.
    names = [name for name in _suited(space) if name != "fisher-bingham" or space.dim < 10]
    return names + [f"{name}:components=2" for name in names if name in USUAL_MIXTURES]


def own_file(spec: str) -> tuple[str, str] | None:
    """The path and the name in file.py:name."""
    match = re.fullmatch(r"(.*\.py)(?::(.*))?", spec)
    return (match[1], match[2] or "") if match else None


@contextmanager
def own_faults(specs: list[str]) -> Iterator[None]:
    """Turn what the user's own code raises into a message that names its line."""
    paths = [found[0] for found in map(own_file, specs) if found]
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    except Exception as error:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in paths:
                raise ValueError(f"{frame.filename}, line {frame.lineno}: {error!r}.") from None
        raise


def _own_model(path: str, name: str) -> Any:
    found = runpy.run_path(path)
    if not isinstance(found.get(name), ms.Model) and not hasattr(found.get(name), "fit"):
        raise ValueError(
            f"{Path(path).name} must set {name or 'a name after the colon'} to a Model or a family."
        )
    return found[name]


def _settings(text: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"f({text})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            settings = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
            if not any(mark in repr([*settings.values()]) for mark in "'\"{jN"):  # numbers and lists only
                return settings
    except (SyntaxError, ValueError, TypeError):
        pass
    raise ValueError(f"Write a model's parameters like kappa=2,mu=[10,60], not {text!r}.")


def model_named(spec: str, data: Data) -> tuple[str, Any]:
    """The name to show, and the model or the family."""
    if own := own_file(spec):
        return f"{Path(own[0]).name}:{own[1]}", _own_model(*own)
    name, _, text = spec.partition(":")
    if (name := name.strip().lower()) not in _suited(data.manifold):
        choices = ", ".join(_suited(data.manifold))
        raise ValueError(
            f"For data on {data.manifold}, --model can be {choices} or file.py:name, not {name!r}."
        )
    settings = _settings(text)
    count = positive_integer(settings.pop("components", 1), "components")
    kind = getattr(ms, FAMILIES[name][0])
    for key in sorted(settings.keys() - kind.parameter_names):
        raise ValueError(
            f"{name} has no parameter {key!r}, only {', '.join(kind.parameter_names) or 'none'}."
        )
    fixed = {key: data.native(key, value) for key, value in settings.items()}
    family = kind.family(manifold=data.manifold, **fixed)
    return spec, family if count == 1 else ms.Mixture.of(family, count)
