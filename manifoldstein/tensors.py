"""Arrays of other libraries as NumPy can read them, with no import of those libraries."""

from typing import Any


def plain(values: Any) -> Any:
    """A PyTorch tensor as an array, whatever its device, precision and graph. All else is left alone."""
    if hasattr(values, "detach") and hasattr(values, "is_floating_point"):
        values = values.detach().cpu()
        return (values.double() if values.is_floating_point() else values).numpy()
    return values
