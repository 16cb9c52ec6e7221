"""Files to tables of numbers."""

from manifoldstein.io.table import load_wind

__all__ = ["load_wind"]
