"""Models from the user's own Python files."""

import re
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import manifoldstein as ms


def own_file(spec: str) -> tuple[str, str] | None:
    """The path and the name in file.py:name."""
    match = re.fullmatch(r"(.*\.py)(?::(.*))?", spec)
    return (match[1], match[2] or "") if match else None


@contextmanager
def own_faults(specs: list[str]) -> Iterator[None]:
    """Turn what the user's own code raises into a message that names its line."""
    paths = [found[0] for found in map(own_file, specs) if found]
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    except Exception as error:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in paths:
                raise ValueError(f"{frame.filename}, line {frame.lineno}: {error!r}.") from None
        raise


def own_model(path: str, name: str) -> Any:
    found = runpy.run_path(path)
    if not isinstance(found.get(name), ms.Model) and not hasattr(found.get(name), "fit"):
        raise ValueError(
            f"{Path(path).name} must set {name or 'a name after the colon'} to a Model or a family."
        )
    return found[name]
