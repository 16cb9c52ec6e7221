"""A check that an operator, a manifold and a kernel together obey Stein's identity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifoldstein.arrays import Array, Function, Seed, positive_integer, squared_distances
from manifoldstein.data.sample import Sample
from manifoldstein.efficiency.choices import stein_gram
from manifoldstein.efficiency.quadrature import Nodes, require_model, rules
from manifoldstein.geometry.differences import along_curve
from manifoldstein.hypothesis.discrepancy import checked_kernel
from manifoldstein.hypothesis.results import Record
from manifoldstein.kernels import Kernel
from manifoldstein.models.model import Model
from manifoldstein.stein.operators import SteinOperator, as_operator
from manifoldstein.threads import tiled_work

ANCHORS = 16
PILOT_DRAWS = 2000
EXACT = 1e-4  # the defect that quadrature lets pass: a test would need some 10⁸ points to feel it
STANDARD_ERRORS = 4.5  # chance passes this at one of the anchors about once in 10,000 checks


@dataclass(frozen=True, repr=False, eq=False)
class IdentityCheck(Record):
    """What `check_stein_identity` found. It is true if the check passed.

    Attributes
    ----------
    defect : float
        The largest |E A f| among the test functions, in standard deviations of A f.
    tolerance : float
        The defect that the error of `method` could explain. A smaller fault goes unseen.
    faults : tuple of str
    """

    subject: str
    defect: float
    tolerance: float
    method: str
    faults: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        measured = f"defect: {self.defect:.2g} (up to {self.tolerance:.2g} passes), by {self.method}"
        return "\n  ".join([f"{'Passed' if self else 'FAILED'}: {self.subject}", measured, *self.faults])


def _differenced(kernel: Kernel, s: Array, order: int) -> Array:
    step = 1e-3 * s
    return along_curve(lambda t: kernel.profile(s + t * step, order), kernel.profile(s, order), step)[0]


def _kernel_faults(kernel: Kernel, position: Array, orders: int) -> list[str]:
    faults, distances = [], np.maximum(squared_distances(position, position), 0)
    s = np.quantile(distances[distances > 1e-12 * distances.max()], np.linspace(0.01, 0.9, 12))[:, None]
    for order in range(orders):
        slope = _differenced(kernel, s, order)
        if not np.abs(slope - kernel.profile(s, order + 1)).max() <= 1e-4 * np.abs(slope).max():
            faults.append(
                f"The kernel's profile of order {order + 1} is not the derivative of order {order}."
            )
    values = np.linalg.eigvalsh(kernel.profile(distances, 0))
    if values[0] < -1e-8 * values[-1]:
        faults.append(f"The kernel is not positive definite: its matrix has the eigenvalue {values[0]:.2g}.")
    return faults


def _defects(values: Function, nodes: Nodes) -> Array:
    found = values(nodes.points)
    mean = nodes.weights @ found
    return np.asarray(mean / np.sqrt(nodes.weights @ (found - mean) ** 2 + 1e-300))


def _by_quadrature(values: Function, model: Model, draws: Array) -> tuple[Array, float, str] | None:
    last = np.full(ANCHORS, np.nan)
    for nodes in filter(None, rules(model, draws)):
        defects = _defects(values, nodes)
        change, last = np.abs(defects - last).max(), defects
        if change <= max(EXACT, 0.01 * np.abs(defects).max()) / 2:
            return defects, EXACT, f"quadrature on {len(nodes.weights)} nodes"
    return None


@tiled_work
def check_stein_identity(
    model: Model,
    *,
    operator: int | SteinOperator = 1,
    kernel: Kernel | None = None,
    x: Any = None,
    draws: int = 50_000,
    rng: Seed = None,
) -> IdentityCheck:
    """Check that E h(x, y) = 0 for x from `model`, which is what makes a Stein test valid.

    It also checks the kernel's derivatives, and that the kernel is positive definite.

    Parameters
    ----------
    model : Model
        Take one with little symmetry: under a uniform law, a wrong use of the score cannot show.
    operator : {0, 1, 2} or SteinOperator
        Order 0 holds if the model's draws are right, so it checks those against the score.
    kernel : Kernel, optional
        By default Gaussian, at the median distance.
    x : array_like, optional
        Independent draws of your own, to average over. They also check a new manifold's metric,
        which the model's own draws take on trust. Without them, the mean is by quadrature if that
        settles, and else over `draws` draws.
    draws : int
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    IdentityCheck

    References
    ----------
    Xu and Matsuda (2021). Interpretable Stein goodness-of-fit tests on Riemannian manifolds. ICML.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> ms.check_stein_identity(ms.VonMises(0, 2), operator=2, rng=0).passed
    True

    Draws from another law do not obey the identity.

    >>> others = ms.VonMises(1, 2).sample(2000, rng=0)
    >>> ms.check_stein_identity(ms.VonMises(0, 2), x=others, rng=0).passed
    False
    """
    manifold, asked = require_model(model, "model").manifold, as_operator(operator)
    stein, generator = asked if asked.degree else as_operator(1), np.random.default_rng(rng)
    positive_integer(draws, "draws", least=PILOT_DRAWS)
    own = None if x is None else Sample.of(x, manifold, least=500).points
    pilot = model.draw(PILOT_DRAWS, generator) if own is None else generator.permutation(own)
    anchors, used = pilot[:ANCHORS], checked_kernel(kernel, Sample(manifold, pilot))

    def values(points: Array) -> Array:
        return stein_gram(model, stein, used, points, anchors)

    found = _by_quadrature(values, model, pilot) if own is None and asked.degree else None
    if found is None:
        points = model.draw(draws, generator) if own is None else pilot[ANCHORS:]
        tolerance = STANDARD_ERRORS / np.sqrt(len(points))
        found = _defects(values, Nodes.of_draws(points)), tolerance, f"a mean over {len(points)} draws"
    defect, tolerance = float(np.abs(found[0]).max()), float(found[1])
    faults = _kernel_faults(used, manifold.embed(pilot[:200]), 2 * stein.degree)
    if not defect <= tolerance:
        faults.append(
            "E A f is not zero. Look for a term missing from the drift, a field that is not tangent, "
            "a seam in the embedding, a jump in the density, or draws that are not from this density."
        )
    return IdentityCheck(
        f"Stein's identity for {asked} on {manifold}", defect, tolerance, found[2], tuple(faults)
    )
