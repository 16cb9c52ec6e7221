"""A counter for work that turns out to be long."""

from typing import Any

from tqdm import tqdm

PATIENCE = 3  # seconds before anything is shown


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # tqdm would otherwise leave a thread running in the caller's process


def progress(task: str, unit: str, total: int | None = None) -> Any:
    """A context with `update(count)`. It shows only on a terminal, and leaves no trace."""
    return _Bar(desc=task, unit=f" {unit}", total=total, delay=PATIENCE, leave=False, disable=None)
