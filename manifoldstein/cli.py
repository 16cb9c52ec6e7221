"""The `manifoldstein` command."""

import argparse
import csv
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import manifoldstein as ms
from manifoldstein.arrays import Array
from manifoldstein.geometry.manifold import Manifold
from manifoldstein.io.table import EXAMPLES, read_table
from manifoldstein.models.built_in import BuiltIn
from manifoldstein.models.model import describe_parameters

# For each form, the families that suit it. The first that takes the number of columns is the default.
FAMILIES: dict[str, dict[str, type[BuiltIn]]] = {
    "angles": {"von-mises": ms.VonMises, "bivariate-von-mises": ms.BivariateVonMises},
    "xyz": {"von-mises-fisher": ms.VonMisesFisher},
    "axes": {"bingham": ms.Bingham},
    "matrix": {"matrix-fisher": ms.MatrixFisher},
    "euclidean": {"normal": ms.Normal},
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="manifoldstein", description=ms.__doc__)
    parser.add_argument("--version", action="version", version=ms.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="fit a model to a CSV file, and test the fit")
    source = check.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=Path, help="a UTF-8 CSV file with a header")
    source.add_argument("--example", choices=EXAMPLES, help="wind: JFK airport in 2013, at 00:00 and 12:00")
    check.add_argument(
        "--as", dest="form", choices=FAMILIES, help="what a row is; a matrix is read row by row"
    )
    check.add_argument(
        "--columns", type=lambda text: text.split(","), help="names, or numbers from 1 (default: all)"
    )
    check.add_argument("--units", choices=["degrees", "radians"], help="of angles")
    names = [name for families in FAMILIES.values() for name in families]
    check.add_argument("--model", choices=[*names, "uniform"], help="default: the usual family of the form")
    check.add_argument("--seed", type=int, default=0)
    check.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _radians(values: Array, units: str | None) -> Array:
    if units is None:
        raise ValueError("Say how the angles are written: --units degrees or --units radians.")
    turn = 360 if units == "degrees" else 2 * np.pi
    for value in values[np.abs(values) > 1.001 * turn][:1]:
        raise ValueError(
            f"{value:g} {units} is more than a full turn. Check --units, and leave missing values empty."
        )
    if units == "degrees" and ((values == 0).any(axis=0) & (values == 360).any(axis=0)).any():
        raise ValueError(
            "A column holds both 0 and 360. Wind records write calm as 0, and calm is no direction: "
            "leave those cells empty or, if 0 is north, write it one way."
        )
    return np.asarray(values * (2 * np.pi / turn))


def _points(values: Array, form: str, units: str | None) -> tuple[Array, Manifold]:
    count = values.shape[1]
    if form == "angles":
        return _radians(values, units), ms.Circle() if count == 1 else ms.Torus(count)
    if form == "euclidean":
        return values, ms.Euclidean(count)
    side = round(count**0.5)
    if count < 2 or (form == "matrix" and side**2 != count):
        raise ValueError(f"{count} column(s) cannot be read as {form}. Choose them with --columns.")
    if form == "matrix":
        return values.reshape(-1, side, side), ms.SpecialOrthogonal(side)
    return values, (ms.Sphere if form == "xyz" else ms.Projective)(count - 1)


def _model(name: str | None, form: str, manifold: Manifold) -> tuple[str, Any]:
    if name == "uniform":
        return name, ms.Uniform(manifold)
    suited = {
        key: kind for key, kind in FAMILIES[form].items() if kind.default_manifold(manifold.shape) == manifold
    }
    name = name or next(iter(suited), "")
    if name not in suited:
        choices = ", ".join([*suited, *["uniform"] * manifold.compact])
        raise ValueError(f"For data on {manifold}, --model can be: {choices}.")
    return name, suited[name]


def _check(options: argparse.Namespace) -> str:
    if options.example:
        options.file, options.form, options.units = EXAMPLES[options.example], "angles", "degrees"
        options.columns = options.columns or ["midnight", "noon"]
    if options.form is None:
        raise ValueError(f"Say what a row is, with --as and one of {', '.join(FAMILIES)}.")
    table = read_table(options.file, options.columns)
    points, manifold = _points(table.values, options.form, options.units)
    name, model = _model(options.model, options.form, manifold)
    result = ms.ksd_test(points, model, rng=options.seed)
    parameters = dict(result.parameters)
    if options.form == "angles" and options.units == "degrees" and "mu" in parameters:
        parameters["mu"] = (np.degrees(parameters["mu"]) % 360).tolist()
    if options.json:
        entry = {
            "name": name,
            "parameters": parameters,
            "statistic": result.statistic,
            "pvalue": result.pvalue,
        }
        return json.dumps({"n": result.n, "models": [entry]})
    units = f" in {options.units}" if options.form == "angles" else ""
    left_out = f"; left out {table.incomplete} with a missing value" if table.incomplete else ""
    shown = replace(result, against=f"{name}({describe_parameters(parameters)})")
    return f"Read {result.n} rows of {', '.join(table.columns)} as {options.form}{units}{left_out}.\n{shown}"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. The exit status is 0 whatever the p-value, and 2 for bad input."""
    options = _parser().parse_args(arguments)
    try:
        print(_check(options))
    except UnicodeDecodeError:
        message = "The file is not UTF-8 text. Save it as CSV UTF-8."
    except (ValueError, OSError, csv.Error) as error:
        message = str(error)
    else:
        return 0
    print(f"manifoldstein: {message}", file=sys.stderr)
    return 2
