"""Opens results and models that any release pickled."""

import pickle
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from manifoldstein.hypothesis.maps import MappedRows, Maps, TrainingRows

# In format 1 a location result kept the test's own machinery, whose classes were in these modules.
FORMER = ("manifoldstein.calibration.", "manifoldstein.stein.partition", "manifoldstein.geometry.rounding")
FORMER_CLASSES = {
    ("manifoldstein.locations.search", "Training"),
    ("manifoldstein.locations.criteria", "Criterion"),
}


class _Former:
    """Holds the attributes of an object whose class is gone."""


def _labels(piece: Any, rows: int) -> Any:
    labels = np.empty(rows, dtype=int)
    labels[piece.order] = np.repeat(np.arange(len(piece.sizes)), piece.sizes)
    return labels


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """The rows that a design held, as the arrays of today's maps."""
    design, views = old["_design"], old["views"]
    state = {"locations": old["locations"], "kernel": old["kernel"]}
    state["training"] = _training(old["_training"])
    if design is None:  # there is no map, or it was stored ready drawn
        return state | {"views": views, "misfit": old.get("misfit", [])}
    piece, n = design.partition.held, design.data_rows
    labels, blockings = (
        _labels(piece, len(piece.points)),
        getattr(design, "blockings", None) or [design.blocking],
    )
    statistics = piece.covariates[:, : design.fit.count] if getattr(design, "refits", False) else None

    def part(rows: slice, index: int) -> MappedRows:
        dependent = index < len(blockings) and blockings[index].kind != "independent"
        own = np.unique(labels[rows], return_inverse=True)[1] if dependent else None
        return MappedRows(len(labels[rows]), own, None, None if statistics is None else statistics[rows])

    return state | {
        "views": [
            replace(view, points=np.delete(view.points, slice(*old["_counts"]), axis=0)) for view in views
        ],
        "data": part(slice(n), 0),
        "reference": part(slice(n, None), 1) if len(piece.points) > n else None,
        "reference_name": old["_reference_name"],
        "paired": getattr(design, "paired", False),
        "contours": old["_model_contours"],
    }


def _training(old: Any) -> TrainingRows | None:
    if old is None:
        return None
    data, criterion = old.data, old.criterion
    return TrainingRows(
        data.points, data.scores, data.operator, criterion.n, criterion.covariates, criterion.paired
    )


class _StoredMaps(Maps):
    def __setstate__(self, state: dict[str, Any]) -> None:
        object.__setattr__(self, "__class__", Maps)
        vars(self).update(_from_format_1(state) if "_design" in state else state)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(FORMER) or (module, name) in FORMER_CLASSES:
            return _Former
        found = super().find_class(module, name)
        return _StoredMaps if found is Maps else found


def load(path: str | PathLike[str]) -> Any:
    """Open a result or a model that this or an earlier release pickled.

    Like `pickle.load`, it can run any code that the file holds, so use it only on files that you trust.

    Parameters
    ----------
    path : str or path

    Examples
    --------
    >>> import pathlib, pickle, tempfile
    >>> import manifoldstein as ms
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.pickle")
    ...     _ = path.write_bytes(pickle.dumps(ms.VonMises(1, 2)))
    ...     ms.load(path)
    VonMises(mu=1, kappa=2)
    """
    with open(path, "rb") as file:
        return _Unpickler(file).load()
