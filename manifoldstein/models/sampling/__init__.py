"""Draws from a density that has no sampler of its own."""

from manifoldstein.models.sampling.any_density import draw_from_density, estimate_log_normalizer
from manifoldstein.models.sampling.modes import REACH
from manifoldstein.models.sampling.rejection import SamplingError, accept_until
from manifoldstein.models.sampling.starts import where_inside

__all__ = [
    "REACH",
    "SamplingError",
    "accept_until",
    "draw_from_density",
    "estimate_log_normalizer",
    "where_inside",
]
