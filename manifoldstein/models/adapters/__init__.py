"""Distributions of other libraries as models. Importing this package lets `Model.of` know them."""

from manifoldstein.models.adapters.deep import from_numpyro, from_torch
from manifoldstein.models.adapters.scipy_laws import from_scipy
from manifoldstein.models.model import ADAPTERS

ADAPTERS.extend([from_scipy, from_torch, from_numpyro])
