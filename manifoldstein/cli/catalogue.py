"""The models that the command knows by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import manifoldstein as ms
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.orientations import Orientations
from manifoldstein.geometry.stiefel import OrthonormalMatrices
from manifoldstein.report import references as cite
from manifoldstein.report.references import Reference


@dataclass(frozen=True)
class Entry:
    kind: Any
    noun: str  # as in "the von Mises law"
    suits: Callable[[Manifold], bool]
    source: Reference | None = None


def _on(kind: Any, least: int = 1, most: float = float("inf")) -> Callable[[Manifold], bool]:
    return lambda space: isinstance(space, kind) and least <= space.dim <= most


CIRCLE, PAIRS, AXES = _on(ms.Circle), _on(ms.Torus, 2, 2), _on(ms.Projective)
FRAMES, CRYSTALS = _on(OrthonormalMatrices), _on(Orientations)
FAMILIES = {
    "uniform": Entry(ms.Uniform, "uniform", lambda space: space.compact),
    "von-mises": Entry(ms.VonMises, "von Mises", CIRCLE, cite.MARDIA_JUPP),
    "wrapped-cauchy": Entry(ms.WrappedCauchy, "wrapped Cauchy", CIRCLE, cite.MARDIA_JUPP),
    "wrapped-normal": Entry(ms.WrappedNormal, "wrapped normal", CIRCLE, cite.MARDIA_JUPP),
    "sine-skewed-von-mises": Entry(ms.SineSkewedVonMises, "sine-skewed von Mises", CIRCLE, cite.ABE),
    "generalized-von-mises": Entry(ms.GeneralizedVonMises, "generalized von Mises", CIRCLE, cite.GATTO),
    "independent-von-mises": Entry(ms.IndependentVonMises, "independent von Mises", _on(ms.Torus, 2)),
    "bivariate-von-mises": Entry(ms.BivariateVonMises, "sine von Mises", PAIRS, cite.SINGH),
    "cosine-von-mises": Entry(ms.CosineVonMises, "cosine von Mises", PAIRS, cite.MARDIA_COSINE),
    "bivariate-wrapped-cauchy": Entry(
        ms.BivariateWrappedCauchy, "bivariate wrapped Cauchy", PAIRS, cite.KATO
    ),
    "multivariate-von-mises": Entry(
        ms.MultivariateVonMises, "multivariate von Mises", _on(ms.Torus, 3), cite.MARDIA_MULTIVARIATE
    ),
    "von-mises-fisher": Entry(ms.VonMisesFisher, "von Mises-Fisher", _on(ms.Sphere), cite.FISHER),
    "kent": Entry(ms.Kent, "Kent", _on(ms.Sphere, 2, 2), cite.KENT),
    "fisher-bingham": Entry(ms.FisherBingham, "Fisher-Bingham", _on(ms.Sphere), cite.KENT),
    "projected-normal": Entry(ms.ProjectedNormal, "projected normal", _on(ms.Circle | ms.Sphere), cite.WANG),
    "watson": Entry(ms.Watson, "Watson", AXES, cite.WATSON),
    "bingham": Entry(ms.Bingham, "Bingham", AXES, cite.BINGHAM),
    "angular-central-gaussian": Entry(
        ms.AngularCentralGaussian, "angular central Gaussian", AXES, cite.TYLER
    ),
    "isotropic-matrix-fisher": Entry(
        ms.IsotropicMatrixFisher, "isotropic matrix Fisher", FRAMES, cite.KHATRI
    ),
    "matrix-fisher": Entry(ms.MatrixFisher, "matrix Fisher", FRAMES, cite.KHATRI),
    "matrix-bingham": Entry(ms.MatrixBingham, "matrix Bingham", _on(ms.Stiefel), cite.CHIKUSE),
    "symmetric-fisher": Entry(ms.SymmetricFisher, "symmetrised Fisher", CRYSTALS, cite.BUNGE),
    "fibre-texture": Entry(ms.FibreTexture, "fibre texture", CRYSTALS, cite.BUNGE),
    "normal": Entry(ms.Normal, "normal", _on(ms.Euclidean)),
}
ALIASES = {"fisher": "von-mises-fisher", "fibre": "fibre-texture"}
# For each law of a length, its name in scipy.stats and in a sentence.
LENGTHS = {
    "gamma": ("gamma", "gamma"),
    "weibull": ("weibull_min", "Weibull"),
    "lognormal": ("lognorm", "lognormal"),
    "exponential": ("expon", "exponential"),
}
REGRESSION = "regression"
REGRESSED = ("von-mises", "von-mises-fisher", "bingham", "matrix-fisher", "normal")
# The simplest family with a mean, whose confidence region a paper gives whatever fits best.
WITH_A_MEAN = ("von-mises", "von-mises-fisher", "bingham", "isotropic-matrix-fisher", "symmetric-fisher")
USUAL_MIXTURES = ("von-mises", "von-mises-fisher", "watson")
USUAL_WITH_LENGTHS = ("von-mises+gamma", "wrapped-cauchy+weibull", "von-mises+gamma:components=2")


def suited(space: Manifold) -> list[str]:
    return [name for name, entry in FAMILIES.items() if entry.suits(space)]


def first_suited(names: tuple[str, ...], space: Manifold) -> str | None:
    return next((name for name in names if FAMILIES[name].suits(space)), None)


def noun_of(name: str, space: Manifold) -> str:
    return "Fisher" if name == "von-mises-fisher" and space.dim == 2 else FAMILIES[name].noun


def _is_usual(name: str, space: Manifold) -> bool:
    if name == "fisher-bingham":
        return space.dim < 10  # its parameters grow with the square of the dimension
    return name != "projected-normal"  # whose fit is slow, and adds little to the others'


def usual_models(space: Manifold) -> list[str]:
    if isinstance(space, ms.Product):
        return list(USUAL_WITH_LENGTHS)
    names = [name for name in suited(space) if _is_usual(name, space)]
    return names + [f"{name}:components=2" for name in names if name in USUAL_MIXTURES]


def regressed(space: Manifold) -> str:
    if name := first_suited(REGRESSED, space):
        return name
    raise ValueError(f"There is no regression for points of {space}. Name a law to check with --model.")
