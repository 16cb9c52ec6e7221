"""Laws that are known only through a few draws for each row."""

from typing import Any

import numpy as np

from manifoldstein.arrays import Array
from manifoldstein.data.rows import Rows
from manifoldstein.geometry.adapter import as_manifold
from manifoldstein.models.conditional.laws import RowLaws
from manifoldstein.tensors import plain


def _stacked(members: Any, sizes: set[tuple[int, ...]]) -> Any:
    """All members as one sample. `sizes` collects the (n, m) of each array."""
    if isinstance(members, tuple):
        return tuple(_stacked(part, sizes) for part in members)
    values = np.asarray(members.as_matrix() if hasattr(members, "as_matrix") else plain(members))
    sizes.add(values.shape[:2])
    return values.reshape(-1, *values.shape[2:])


class Ensemble(RowLaws):
    """Forecasts or posterior draws: m of them for each of n rows.

    The hypothesis is that each observed point is exchangeable with its row's members, as it is when they
    are independent draws from the law that it came from. The order of the members does not matter.

    Parameters
    ----------
    manifold : Manifold
    members : array_like
        Shape (n, m, ...), with m ≥ 2 and then the shape of a point. On a product, a tuple of such arrays.

    References
    ----------
    Gneiting, Stanberry, Grimit, Held and Johnson (2008). Assessing probabilistic forecasts of multivariate
    quantities, with an application to ensemble predictions of surface winds. TEST 17, 211-235.

    Examples
    --------
    >>> import manifoldstein as ms
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> centres = rng.uniform(-3, 3, 200)
    >>> forecasts = ms.Ensemble(ms.Circle(), rng.vonmises(centres[:, None], 50, (200, 10)))
    >>> forecasts
    Ensemble(Circle(), 10 members for 200 rows)
    >>> ms.ksd_test(rng.vonmises(centres + 0.1, 50), forecasts, rng=0).kind
    'bias'
    """

    has_log_density = False

    def __init__(self, manifold: Any, members: Any) -> None:
        self.manifold = as_manifold(manifold)
        sizes: set[tuple[int, ...]] = set()
        stacked = _stacked(members, sizes)
        size = max(sizes)
        if len(sizes) > 1 or len(size) < 2 or size[0] < 1 or size[1] < 2:
            raise ValueError(
                f"members must have shape (n, m, ...), with m ≥ 2 members for each row, not {sorted(sizes)}."
            )
        self.n_rows, self.most_copies = size
        try:
            points = self.manifold.check(stacked)
        except ValueError as error:
            raise ValueError(
                f"members must be {size[0]} × {size[1]} points of {self.manifold}. "
                f"With all rows' members one after another: {error}"
            ) from None
        self.members = points.reshape(*size, *self.manifold.shape).copy()

    def __repr__(self) -> str:
        return f"Ensemble({self.manifold}, {self.most_copies} members for {self.n_rows} rows)"

    def draw_like(self, rows: Rows, copies: int, rng: np.random.Generator) -> Array:
        count = self.members.shape[1]
        if copies > count:
            raise ValueError(f"{self} cannot give {copies} draws a row.")
        # Members may be stored in order, so each row gives a random choice of them.
        chosen = rng.permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)[:, :copies]
        return np.asarray(self.members[rows.numbers, chosen.T]).reshape(-1, *self.manifold.shape)
