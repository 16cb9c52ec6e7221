"""Exact draws of the matrix Fisher law."""

import numpy as np

from manifoldstein.arrays import Array, flatten
from manifoldstein.models.bessel import draw_versines, log_mean_exp
from manifoldstein.models.columns import pair_products
from manifoldstein.models.quadrics import draw_bingham
from manifoldstein.models.sampling import accept_until

# The diagonal of a rotation is this matrix times the squares of its quaternion (w, x, y, z).
DIAGONAL_FROM_SQUARES = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
# The whole rotation is the sum of these matrices times the products of the quaternion's entries.
ROTATION_FROM_PRODUCTS = np.array(
    [
        [[1.0, 0, 0], [0, 1, 0], [0, 0, 1]],  # ww
        [[0, 0, 0], [0, 0, -2], [0, 2, 0]],  # wx
        [[0, 0, 2], [0, 0, 0], [-2, 0, 0]],  # wy
        [[0, -2, 0], [2, 0, 0], [0, 0, 0]],  # wz
        [[1, 0, 0], [0, -1, 0], [0, 0, -1]],  # xx
        [[0, 2, 0], [2, 0, 0], [0, 0, 0]],  # xy
        [[0, 0, 2], [0, 0, 0], [2, 0, 0]],  # xz
        [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],  # yy
        [[0, 0, 0], [0, 0, 2], [0, 2, 0]],  # yz
        [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],  # zz
    ]
)
PROPOSED_AT_ONCE = 8192  # so that they stay in the cache


def _dots(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("dn,dn->n", left, right))


def _reflected(vectors: Array, mirrors: Array) -> Array:
    """The vectors, (d, n), reflected along `mirrors`, which have length √2."""
    return np.asarray(vectors - _dots(mirrors, vectors) * mirrors)


def _mirrors_to(targets: Array) -> tuple[Array, Array]:
    """The mirrors that take sign·e₁ to each unit vector, and those signs, chosen to keep digits."""
    signs, mirrors = -np.copysign(1.0, targets[0]), targets.copy()
    mirrors[0] -= signs
    return mirrors / np.sqrt(np.abs(mirrors[0])), signs


def _draw_column(pulls: Array, value: float, rng: np.random.Generator) -> Array:
    """Unit vectors, (d, n), each with the density exp(value·⟨pull, x⟩)."""
    (d, count), lengths = pulls.shape, np.sqrt(_dots(pulls, pulls))
    mirrors, signs = _mirrors_to(pulls / lengths)
    versines, column = draw_versines(d, value * lengths, count, rng), np.empty((d, count))
    column[0] = signs * (1 - versines)
    sideways = rng.standard_normal(out=column[1:])
    sideways *= np.sqrt(np.maximum(versines * (2 - versines), 0) / _dots(sideways, sideways))
    return _reflected(column, mirrors)


def _propose_frames(d: int, values: Array, count: int, rng: np.random.Generator) -> Array:
    """Hoff's rejection sampler for exp(Σ valuesⱼ·Xⱼⱼ): each column is von Mises-Fisher given the earlier.

    Column j is drawn in d - j coordinates, which one mirror for each earlier column takes to the space
    across those. A proposal is dropped as soon as it is certain to be rejected.
    """
    slack, handedness = rng.standard_exponential(count), np.ones(count)
    columns: list[Array] = []
    mirrors: list[Array] = []
    for index, value in enumerate(values):
        pulls = np.zeros((d, len(slack)))
        pulls[index] = 1
        for mirror in mirrors:
            pulls = _reflected(pulls, mirror)[1:]
        if index == d - 1:  # the handedness fixes the last column
            slack += value * handedness * pulls[0] - abs(value)
        elif index:
            kappa = value * np.sqrt(_dots(pulls, pulls))
            slack += log_mean_exp(d - index, kappa) + kappa - log_mean_exp(d - index, value) - value
        if len(kept := np.flatnonzero(slack > 0)) < len(slack):
            slack, handedness, pulls = slack[kept], handedness[kept], pulls.take(kept, axis=1)
            columns = [column.take(kept, axis=1) for column in columns]
            mirrors = [mirror.take(kept, axis=1) for mirror in mirrors]
        own = handedness[None] if index == d - 1 else _draw_column(pulls, value, rng)
        column = own
        for mirror in mirrors[::-1]:
            column = _reflected(np.vstack([np.zeros(len(slack)), column]), mirror)
        columns.append(column)
        if index + 1 < len(values):
            mirror, signs = _mirrors_to(own)
            mirrors.append(mirror)
            handedness = -signs * handedness
    return np.stack(columns, axis=1).reshape(d * len(values), len(slack))


def draw_frames(left: Array, values: Array, right: Array, n: int, rng: np.random.Generator) -> Array:
    """n frames with the density exp(tr(FᵀX)), for F with this singular value decomposition."""
    d, k = len(left), len(right)
    turn = np.kron(left.T, right)
    if d == 3:
        quaternions = draw_bingham(values @ DIAGONAL_FROM_SQUARES[:k], n, rng)
        frames = pair_products(quaternions.T).T @ (flatten(ROTATION_FROM_PRODUCTS[:, :, :k]) @ turn)
        return np.asarray(frames).reshape(n, d, k)

    def propose(count: int) -> Array:
        counts = np.diff(np.r_[0:count:PROPOSED_AT_ONCE, count])
        return np.vstack([_propose_frames(d, values, int(part), rng).T @ turn for part in counts])

    return accept_until(n, propose).reshape(n, d, k)
