"""The symmetry of rotations, and which way they go."""

from dataclasses import replace

from manifoldstein.data.forms import Form, Matrices, Rotations
from manifoldstein.geometry.point_groups import SETTINGS, schoenflies

MAPS = ("crystal-to-sample", "sample-to-crystal")
TWO_FOLD_ADVICE = {
    "C2": "--symmetry C2y if it is y, as in MTEX and for a unique axis b, or else --symmetry C2z or C2x",
    "D3": "--symmetry D3y if it is y, as in MTEX and Oxford's files, or --symmetry D3x, as in EDAX's",
}


def _group(asked: str | None, stated: str | None) -> str | None:
    """The user's group, unless it only lacks an axis that the file states."""
    group = schoenflies(asked) if asked else stated
    if stated in SETTINGS.get(str(group), ()):
        return stated
    if group in SETTINGS:
        raise ValueError(f"Programs differ in the two-fold axis of {asked}. Pass {TWO_FOLD_ADVICE[group]}.")
    return group


def _inverse(form: Form, maps: str | None) -> bool:
    if maps not in (None, *MAPS):
        raise ValueError(f"--maps is {' or '.join(MAPS)}, not {maps!r}.")
    if maps is None and form.symmetry not in (None, "C1") and form.name != "bunge":
        raise ValueError(
            "With a symmetry it matters which way the rotations go. Pass --maps sample-to-crystal for those "
            "of orix and for Bunge's matrix g, or --maps crystal-to-sample for those of MTEX."
        )
    return maps == "sample-to-crystal"


def with_symmetry(
    form: Form, asked: str | None, stated: str | None, maps: str | None
) -> tuple[Form, list[str]]:
    """The form for a crystal, and notes on what was taken. `stated` is the group in the file's header."""
    if not isinstance(form, Rotations | Matrices):
        if asked or maps:
            raise ValueError(f"--symmetry and --maps are for rotations, not for {form.name}.")
        return form, []
    group = _group(asked, stated)
    if form.name == "bunge" and not group:
        raise ValueError(
            "Crystal orientations need a symmetry, as in --symmetry m-3m for cubic, 6/mmm for hexagonal, "
            "4/mmm tetragonal, D3y trigonal, mmm orthorhombic, C2y monoclinic and C1 for none."
        )
    form = replace(form, symmetry=group)
    form = replace(form, inverse=_inverse(form, maps))
    notes = []
    if group:
        axis = f", with the two-fold axis along {group[-1]}" if group[-1] in "xyz" else ""
        origin = (
            " from the header" if group == stated else f" in place of the header's {stated}" if stated else ""
        )
        notes.append(f"symmetry {group}{origin}{axis}")
    if form.inverse or (group and form.name != "bunge"):
        notes.append(
            f"the rotations take {'sample to crystal' if form.inverse else 'crystal to sample'} coordinates"
        )
    return form, notes
