"""Pieces of wording."""

import re
from typing import Any

FLAGS = {
    r"dependence='(\w+)'": r"--dependence \1",
    r"\b(groups|resolution|counts|weights)=": r"--\1",
    r" ksd_test and mmd_test do not split\.": "",
}


def in_flags(message: str) -> str:
    """A message of the library, for someone who uses the command."""
    for keyword, flag in FLAGS.items():
        message = re.sub(keyword, flag, message)
    return message


def printable(text: str) -> str:
    """Without the control characters by which a file's text could steer a terminal."""
    return re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def listed(names: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def pvalue_text(value: float) -> str:
    """Two digits, or three where the third may decide at 5%."""
    return f"{value:.3g}" if 0.04 < value < 0.06 else f"{value:.2g}"


def _numbers(value: Any, scale: float = 0) -> str:
    if isinstance(value, list):
        scale = max((abs(item) for item in value if isinstance(item, float)), default=0)
        return f"[{', '.join(_numbers(item, scale) for item in value)}]"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) > 1e-12 * scale else "0"
    return str(value)


def parameters_text(parameters: dict[str, Any]) -> str:
    """The parameters that can be taken in at a glance."""
    if "components" in parameters:
        parts = zip(parameters["weights"], parameters["components"], strict=True)
        return " + ".join(f"{weight:.0%} of ({parameters_text(part)})" for weight, part in parts)
    spelt_out = ("A", "F", "cov") if parameters.keys() & {"axes", "mode"} else ()
    texts = {name: _numbers(value) for name, value in parameters.items() if name not in spelt_out}
    return ", ".join(f"{name}={text if len(text) < 200 else '(see --json)'}" for name, text in texts.items())
