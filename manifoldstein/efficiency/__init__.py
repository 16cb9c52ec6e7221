"""Bahadur slopes, power studies, and the check of Stein's identity."""

from manifoldstein.geometry.grassmannian import Grassmannian
from manifoldstein.geometry.hyperbolic import Hyperboloid, SPDMatrices
from manifoldstein.geometry.region import Region
from manifoldstein.models.symmetric_fisher import SymmetricFisher
from manifoldstein.models.truncated import truncate

__all__ = ["Grassmannian", "Hyperboloid", "Region", "SPDMatrices", "SymmetricFisher", "truncate"]
