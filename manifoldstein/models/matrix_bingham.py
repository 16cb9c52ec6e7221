"""The matrix Bingham law on rotations and frames."""

from typing import Any, ClassVar, Self

import numpy as np

from manifoldstein.arrays import Array, flatten, limit_work, parameter, row_dot
from manifoldstein.data.rows import Rows
from manifoldstein.data.sample import Sample
from manifoldstein.geometry.coefficients import frame_tangent
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.geometry.stiefel import OrthonormalMatrices
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.likelihood import no_fit
from manifoldstein.models.matrix_fisher import MatrixFisher
from manifoldstein.models.parameters import move_real
from manifoldstein.models.sampling import draw_from_density


def _outer_products(frames: Array) -> Array:
    """xⱼxⱼᵀ for each column, (n, k, d, d)."""
    return np.asarray(np.einsum("naj,nbj->njab", frames, frames))


class _UnsignedFrames(OrthonormalMatrices):
    """Frames seen without their columns' signs, so that chains need not agree on those."""

    def embed(self, x: Array) -> Array:
        return flatten(_outer_products(self.pack(x)))


class MatrixBingham(BuiltIn):
    """The matrix Bingham law, exp(Σ xⱼᵀAⱼxⱼ) over the columns xⱼ of a rotation or frame.

    It ignores the columns' signs. `fit` is by score matching, and draws come from rejection or checked MCMC.

    Parameters
    ----------
    A : array_like, shape (k, d, d)
        One symmetric matrix a column. With `B` it is one matrix, of shape (d, d).
    B : array_like, shape (k,), optional
        The density is then exp(tr(diag(B)·XᵀAX)).

    References
    ----------
    Chikuse (2003). Statistics on Special Manifolds. Springer.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> model = ms.MatrixBingham(np.diag([3, 1, 0]), [2, 1])
    >>> model.log_density([np.eye(3, 2), -np.eye(3, 2)]).tolist()
    [7.0, 7.0]
    """

    has_sampler = False
    has_constant = False
    moves: ClassVar = {"A": move_real}

    def __init__(self, A: Any, B: Any = None) -> None:
        if B is not None:
            A = np.multiply.outer(parameter(B, "B", (None,)), parameter(A, "A", (None, None)))
        k, d, _ = parameter(A, "A", (None, None, None)).shape
        matrices = parameter(A, "A", (k, d, d))
        self.A, self.manifold = (matrices + matrices.swapaxes(1, 2)) / 2, self.default_manifold((d, k))

    def log_density_at(self, points: Array) -> Array:
        return row_dot(flatten(self.score_at(points)), flatten(points)) / 2

    def score_at(self, points: Array) -> Array:
        return np.ascontiguousarray(2 * (points.transpose(2, 0, 1) @ self.A).transpose(1, 2, 0))

    def draw(self, n: int, rng: np.random.Generator, hints: Array | None = None) -> Array:
        k, d, _ = self.A.shape
        frames = draw_from_density(_UnsignedFrames(d, k, (d, k)), self.log_density_at, n, rng, hints)
        signs = rng.choice([-1.0, 1.0], (n, 1, k))
        if k == d:
            signs[:, :, -1] *= signs.prod(axis=2)
        return np.asarray(frames * signs)

    @classmethod
    def default_manifold(cls, shape: tuple[int, ...]) -> Manifold:
        return MatrixFisher.default_manifold(shape)

    @staticmethod
    def _matching(points: Array, scores: Array) -> Array:
        """ΔT + ⟨∇T, scores⟩ for the statistics T = xⱼxⱼᵀ, as (n, k, d, d)."""
        (_, d, k), outer = points.shape, _outer_products(points)
        # A column turns towards each other column at half the rate at which it leaves the frame.
        laplacian = 2 * np.eye(d) - outer.sum(axis=1, keepdims=True) - (2 * d - k) * outer
        flow = np.einsum("naj,nbj->njab", frame_tangent(points, scores), points)
        return np.asarray(laplacian + flow + flow.swapaxes(2, 3))

    @classmethod
    def estimate(cls, sample: Sample, fixed: dict[str, Any]) -> Self:
        d, k = sample.manifold.shape
        limit_work(len(sample), (k * d * d) ** 2 // 2, "This fit", "Use fewer rows.")
        units = np.eye(k * d * d).reshape(-1, k, d, d)
        rows, columns = np.triu_indices(d)
        members = [
            cls(0 * units[0]),
            *map(cls, units.reshape(k, d, d, k, d, d)[:, rows, columns].reshape(-1, k, d, d)),
        ]

        def equations(part: Rows) -> Array:
            points = part.points
            terms = (part.total(cls._matching(points, member.score_at(points))) for member in members)
            return np.array([term[:, rows, columns].ravel() for term in terms])

        values = sample.mean(equations)
        solution, _, rank, _ = np.linalg.lstsq((values[1:] - values[0]).T, -values[0], rcond=1e-12)
        # The traces change nothing, nor on rotations does a matrix that all columns share.
        if rank < (k - (k == d)) * (len(rows) - 1):
            raise no_fit(cls, "they are too few, or a column stays in one plane")
        return cls(np.tensordot(solution, np.array([member.A for member in members[1:]]), 1))

    def _identified(self, terms: Array) -> Array:
        k, d, _ = self.A.shape
        rows, columns = np.triu_indices(d)
        return flatten(terms[:, : k - (k == d), rows[:-1], columns[:-1]])

    def sensitivities(self, points: Array) -> dict[str, Array]:
        return {"A": self._identified(_outer_products(points))}

    def estimating_functions(self, points: Array) -> dict[str, Array]:
        return {"A": self._identified(self._matching(points, self.score_at(points)))}
