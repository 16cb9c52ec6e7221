"""What the two EBSD formats share."""

import numpy as np


def monoclinic(angles: list[float], otherwise: str) -> str:
    """The group whose two-fold axis is the unique one of a lattice with these α, β and γ, in degrees."""
    oblique = np.flatnonzero(np.abs(np.subtract(angles, 90)) > 1e-3)
    return "C2" + "xyz"[oblique[0]] if len(oblique) == 1 else otherwise
