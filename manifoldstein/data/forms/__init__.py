"""The forms in which people write points, and the way from each to a manifold and back."""

from manifoldstein.data.forms.angles import Angles, TwoAngles
from manifoldstein.data.forms.catalogue import FORMS, form_named
from manifoldstein.data.forms.form import SLACK, TURNS, Form, Notation, RowError
from manifoldstein.data.forms.rotations import Matrices, Rotations
from manifoldstein.data.forms.vectors import Numbers, Vectors

__all__ = [
    "FORMS",
    "SLACK",
    "TURNS",
    "Angles",
    "Form",
    "Matrices",
    "Notation",
    "Numbers",
    "Rotations",
    "RowError",
    "TwoAngles",
    "Vectors",
    "form_named",
]
