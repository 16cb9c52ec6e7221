"""From the text of --model to a model or a family, and to its name in a sentence."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import manifoldstein as ms
from manifoldstein.arrays import Array, positive_integer
from manifoldstein.cli.catalogue import ALIASES, FAMILIES, LENGTHS, REGRESSION, noun_of, regressed, suited
from manifoldstein.cli.own import own_file, own_model
from manifoldstein.data.forms import Angles, Numbers, RowError
from manifoldstein.io.data import Data, point_parameters
from manifoldstein.io.lengths import AngleAndLength
from manifoldstein.report.estimates import Law
from manifoldstein.report.quantities import value_text
from manifoldstein.report.words import count_text, listed

Columns = dict[str, Array]


@dataclass(frozen=True)
class Candidate:
    law: Law
    build: Callable[[Data, Columns], Any]  # the model or the family, for some rows and their columns


@dataclass(frozen=True)
class Spec:
    """The text of one --model, taken apart."""

    text: str
    name: str
    numbers: dict[str, Any]
    columns: dict[str, list[str]]  # the parameters that each row has from the file

    @classmethod
    def of(cls, text: str) -> "Spec":
        if own_file(text):
            return cls(text, text, {}, {})
        name, _, settings = text.partition(":")
        name = name.strip().lower()
        return cls(text, ALIASES.get(name, name), *_settings(settings))


def _column_names(node: ast.expr) -> list[str] | None:
    """The names in `k`, `"wind dir"` or `[dec0, inc0]`."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [node.value]
    if isinstance(node, ast.List | ast.Tuple) and all(parts := list(map(_column_names, node.elts))):
        return [name for part in parts for name in part or []]
    return None


def _settings(text: str) -> tuple[dict[str, Any], dict[str, list[str]]]:
    numbers, columns = {}, {}
    try:
        call = ast.parse(f"f({text})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError(text)
        for item in call.keywords:
            if names := _column_names(item.value):
                columns[str(item.arg)] = names
                continue
            numbers[str(item.arg)] = value = ast.literal_eval(item.value)
            if np.asarray(value).dtype.kind not in "if":
                raise ValueError(text)
    except (SyntaxError, ValueError, TypeError):
        raise ValueError(
            f"Write a model's parameters like kappa=2,mu=[10,60], or with columns' names, not {text!r}."
        ) from None
    return numbers, columns


def _kind(name: str, data: Data) -> Any:
    if name not in suited(data.manifold):
        choices = ", ".join(suited(data.manifold))
        raise ValueError(
            f"For data on {data.manifold}, --model can be {choices} or file.py:name, not {name!r}."
        )
    return FAMILIES[name].kind


def _fixed(kind: Any, name: str, settings: dict[str, Any], data: Data) -> dict[str, Any]:
    """Parameters that are written like the file, as the model takes them."""
    if unknown := sorted(settings.keys() - kind.parameter_names):
        known = ", ".join(kind.parameter_names) or "none"
        raise ValueError(f"{name} has no parameter {unknown[0]!r}, only {known}.")
    return {
        key: data.native(key, value) if point_parameters(kind) else value for key, value in settings.items()
    }


def _row_values(kind: Any, key: str, values: Array, data: Data) -> Array:
    """A parameter for each row, from columns that are written like the file's points."""
    if key in point_parameters(kind) and not isinstance(data.form, Numbers):
        if values.shape[1] != len(data.names):
            raise ValueError(f"{key} takes {len(data.names)} columns in brackets, like a row of the file.")
        try:
            return data.form.read(values)[1]
        except RowError as error:
            raise ValueError(f"In one row, {key} {error.fault}") from None
    if key == "sigma" and isinstance(data.form, Angles):
        values = values * data.form.radians
    if key in ("A", "F", "cov") and values.shape[1] > 1:  # a matrix, row by row
        side = data.manifold.shape[0]
        if values.shape[1] % side:
            raise ValueError(
                f"{key} is a matrix with {side} rows, and cannot have {values.shape[1]} entries."
            )
        return values.reshape(len(values), side, -1)
    return values if values.shape[1] > 1 or key == "mean" else values[:, 0]


def _held_text(kind: Any, settings: dict[str, Any], data: Data) -> list[str]:
    return [value_text(data, kind, key, value) for key, value in settings.items()]


def _per_row(spec: Spec, data: Data) -> Candidate:
    kind = _kind(spec.name, data)
    _fixed(kind, spec.name, dict.fromkeys(spec.columns.keys() - kind.parameter_names), data)
    shared = _fixed(kind, spec.name, spec.numbers, data)
    if "symmetry" in kind.parameter_names:
        shared["symmetry"] = data.form.symmetry
    if missing := [key for key in kind.parameter_names if key not in shared | spec.columns]:
        raise ValueError(
            f"With parameters from columns nothing is fitted, so {spec.name} also needs {listed(missing)}, "
            "as a number or a column."
        )

    def build(part: Data, columns: Columns) -> Any:
        own = {key: np.column_stack([columns[name] for name in names]) for key, names in spec.columns.items()}
        return kind.per_row(**shared, **{key: _row_values(kind, key, own[key], part) for key in own})

    sources = listed([name for names in spec.columns.values() for name in names])
    label = f"{noun_of(spec.name, data.manifold)} laws from {sources}"
    if spec.numbers:
        label += f", with {listed(_held_text(kind, spec.numbers, data))}"
    return Candidate(Law(spec.text, label, source=FAMILIES[spec.name].source), build)


def _with_length(spec: Spec, data: Data) -> tuple[Any, str]:
    from scipy import stats

    angle, _, length = spec.name.partition("+")
    if length not in LENGTHS or spec.numbers.keys() - {"components"}:
        raise ValueError(
            f"With --length, write --model like von-mises+gamma or von-mises+gamma:components=2, not "
            f"{spec.text!r}. The laws of a length are {', '.join(LENGTHS)}."
        )
    angles, (attribute, noun) = data.factors()[0], LENGTHS[length]
    family = ms.Independent.of(
        _kind(angle, angles).family(manifold=angles.manifold), getattr(stats, attribute)
    )
    return family, f"{FAMILIES[angle].noun} × {noun}"


def _shared(spec: Spec, data: Data) -> Candidate:
    """A family whose law is the same for all rows."""
    settings = dict(spec.numbers)
    count, held = positive_integer(settings.pop("components", 1), "components"), ""
    if isinstance(data.form, AngleAndLength):
        (family, noun), source = _with_length(spec, data), None
    else:
        kind = _kind(spec.name, data)
        family = kind.family(manifold=data.manifold, **_fixed(kind, spec.name, settings, data))
        noun, source = noun_of(spec.name, data.manifold), FAMILIES[spec.name].source
        held = f" with {listed(_held_text(kind, settings, data))}" if settings else ""
    law = Law(spec.text, f"{noun} law{held}", source=source)
    if count > 1:
        family = ms.Mixture.of(family, count)
        law = replace(law, label=f"mixture of {count_text(count)} {noun} laws{held}", article="a")
    return Candidate(law, lambda part, columns: family)


def _regression(spec: Spec, data: Data, given: list[str]) -> Candidate:
    if not given or spec.numbers or spec.columns:
        raise ValueError(f"--model {REGRESSION} takes no parameters, and needs its columns as --given COLS.")
    name = regressed(data.manifold)
    family = ms.Regression(FAMILIES[name].kind)
    label = f"{noun_of(name, data.manifold)} regression on {listed(given)}"
    return Candidate(Law(spec.text, label, source=FAMILIES[name].source), lambda part, columns: family)


def candidate_for(spec: Spec, data: Data, given: list[str]) -> Candidate:
    if own := own_file(spec.text):
        name, model = f"{Path(own[0]).name}:{own[1]}", own_model(*own)
        return Candidate(Law(name, f"model {name}"), lambda part, columns: model)
    if spec.name == REGRESSION:
        return _regression(spec, data, given)
    return _per_row(spec, data) if spec.columns else _shared(spec, data)
