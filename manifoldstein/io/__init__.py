"""Files to points of a manifold."""

from manifoldstein.io.conversion import from_points, to_points
from manifoldstein.io.data import Data
from manifoldstein.io.examples import load_lavas, load_wind
from manifoldstein.io.reading import read

__all__ = ["Data", "from_points", "load_lavas", "load_wind", "read", "to_points"]
