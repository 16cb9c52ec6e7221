"""The forms by name."""

import re
from dataclasses import replace
from typing import Any

from manifoldstein.data.forms.angles import Angles, TwoAngles
from manifoldstein.data.forms.form import Form
from manifoldstein.data.forms.rotations import Matrices, Rotations
from manifoldstein.data.forms.vectors import Numbers, Vectors

_ALL: list[Form] = [
    Angles("angles", "angles, with compass words clockwise from north", angular=True),
    Angles("axial-angles", "undirected angles, which are doubled for the test", angular=True),
    TwoAngles("latlon", "latitude north and longitude east", ("latitude", "longitude"), True),
    TwoAngles("decinc", "declination, and inclination downwards", ("declination", "inclination"), True),
    TwoAngles("radec", "right ascension and declination", ("right ascension", "celestial declination"), True),
    Vectors("xyz", "directions of vectors"),
    Vectors("axes", "vectors without sign"),
    TwoAngles("trend-plunge", "lines by trend, and plunge downwards", ("trend", "plunge"), True),
    TwoAngles("strike-dip", "planes by strike and dip (right-hand rule)", ("strike", "dip"), True),
    TwoAngles("dipdir-dip", "planes by dip direction and dip", ("dip direction", "dip"), True),
    Rotations("quaternion-wxyz", "quaternions with the scalar first", tuple("wxyz")),
    Rotations("quaternion-xyzw", "quaternions with the scalar last", tuple("xyzw")),
    Rotations("euler-SEQ", "Euler angles: euler-ZYX about moving axes, euler-zyx about fixed ones"),
    Rotations("bunge", "Bunge's Euler angles, from crystal to sample", ("phi1", "Phi", "phi2"), True),
    Rotations("rotvec", "rotation vectors, axis times angle", tuple("xyz"), True),
    Matrices("matrix", "rotation matrices, row by row"),
    Matrices("frame", "orthonormal frames, vector by vector"),
    Numbers("euclidean", "plain numbers"),
]
FORMS = {form.name: form for form in _ALL}


def form_named(name: Any, units: str | None = None) -> Form:
    if re.fullmatch(r"euler-(?!.*(.)\1)([xyz]{3}|[XYZ]{3})", str(name)):
        axes = name[-3:]
        kind = "moving (intrinsic)" if axes.isupper() else "fixed (extrinsic)"
        roles = tuple(f"angle about {axis}" for axis in axes.lower())
        form: Form = Rotations(name, f"Euler angles about the {kind} axes {', '.join(axes)}", roles, True)
    elif name in FORMS and name != "euler-SEQ":
        form = FORMS[name]
    else:
        near = [f"{key} ({form.convention})" for key, form in FORMS.items() if key[:4] == str(name)[:4]]
        raise ValueError(f"Say what a row is, with --as and one of: {', '.join(near or FORMS)}.")
    if units == "hours" and not isinstance(form, Angles) and name != "radec":
        raise ValueError(f"Hours are for angles and radec. The units of {name} are degrees or radians.")
    return replace(form, units=units)
