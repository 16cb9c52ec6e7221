"""Labels the pictures of times and phases in the units of their file."""

from typing import TYPE_CHECKING

from manifoldstein.data.forms import Angles, Form

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The ids of what is labelled in degrees when it is drawn.
QUARTER, TORUS_AXIS = "quarter of a dial", "axis of a torus"
SYMBOLS = {"hours": " h", "days": " d", "degrees": "°", "radians": " rad"}


def in_units(ax: "Axes", form: Form) -> "Axes":
    """Relabel the dials and the tori within `ax`, if a turn of the form is a period and not a circle."""
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    if not isinstance(form, Angles) or (form.period is None and form.units != "hours"):
        return ax
    symbol = SYMBOLS.get(str(form.units), "")
    marks = [text for text in ax.findobj(Text) if text.get_gid() == QUARTER]
    for index, mark in enumerate(marks):
        mark.set_text(f"{index % 4 * form.turn / 4:.4g}{symbol}")
    for axis in ax.findobj(Axis):
        if axis.get_gid() == TORUS_AXIS:
            axis.set_major_formatter(lambda degrees, _: f"{degrees % 360 / 360 * form.turn:.3g}")
            name = axis.get_label_text().removesuffix(" (°)")
            axis.label.set_text(f"{name} ({symbol.strip()})" if symbol else name)
    return ax
