"""The output of MCMC, whose first two axes are the chain and the draw."""

from typing import Any

import numpy as np

from manifoldstein.data.pieces import is_dask, leaves
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.tensors import plain

LEAST_DRAWS = 10  # a chain; a shorter second axis is far more likely a mistake of shape
LEAST_GROUPED = 16  # chains; fewer are read one after another, as one sequence


def chain_shape(x: Any) -> tuple[int, int] | None:
    """The chains and the draws of each, if the arrays of `x` could be those."""
    shapes = {tuple(getattr(leaf, "shape", ()))[:2] for leaf in leaves(x)}
    shape = shapes.pop()
    is_table = hasattr(x, "columns")
    return (
        (shape[0], shape[1])
        if not (shapes or is_table) and len(shape) == 2 and shape[1] >= LEAST_DRAWS
        else None
    )


def joined_chains(x: Any) -> Any:
    """One chain after another."""
    if isinstance(x, tuple):
        return tuple(map(joined_chains, x))
    values = x if is_dask(x) else np.asanyarray(plain(x))
    return values.reshape(-1, *values.shape[2:])


def _fits(x: Any, manifold: Manifold) -> bool:
    first = tuple(leaf[:2] for leaf in x) if isinstance(x, tuple) else x[:2]
    try:
        manifold.pack(first)
    except ValueError:
        return False
    return True


def chains_in(x: Any, manifold: Manifold) -> tuple[int, int] | None:
    """`chain_shape`, where `x` is a sample of the manifold only if it is read so."""
    shape = chain_shape(x)
    return shape if shape and not _fits(x, manifold) and _fits(joined_chains(x), manifold) else None
