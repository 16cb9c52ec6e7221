"""The command's flags and its help."""

import argparse
import re
import shlex
import textwrap
from pathlib import Path
from typing import NoReturn

import manifoldstein as ms
from manifoldstein.cli.catalogue import ALIASES, FAMILIES, LENGTHS, REGRESSION
from manifoldstein.cli.own import own_file
from manifoldstein.data.forms import FORMS, TURNS
from manifoldstein.geometry.symmetries import KINDS
from manifoldstein.io.crystals import MAPS
from manifoldstein.io.digits import ROUNDINGS
from manifoldstein.io.examples import EXAMPLES

# The flags that `read` takes under the same names.
READING = [
    "form",
    "columns",
    "units",
    "period",
    "date_format",
    "counts",
    "weights",
    "ignore",
    "drop_invalid",
    "resolution",
    "rounding",
    "maps",
    "grain_angle",
    "where",
    "by",
    "groups",
    "missing",
    "symmetry",
    "zero_is_north",
    "sheet",
    "separator",
    "skip",
    "encoding",
]
APART = "test the rows of each label apart"
INVERT = "invert the directions of the rarer polarity"
LENGTH = "a length that goes with each angle, such as a step's"
MODEL_SYNTAX = """
  von-mises:kappa=2             holds a parameter fixed
  von-mises-fisher:mu=[0,60]    a direction is written like a row of the file
  von-mises:components=2        a mixture
  von-mises:mu=forecast,kappa=k a law for each row, with parameters from these columns
  von-mises+gamma               with --length: a law for the angle and one for the length
  file.py:name                  your own model or family, from a Python file"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number from 0, not {text!r}")
    return int(text)


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"takes numbers like 10,60, not {text!r}") from None


def _add_second_point(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("the other point of each row").add_argument
    add("--with", dest="with_columns", required=True, metavar="COLS", help="its columns")
    add(
        "--with-as",
        dest="with_form",
        metavar="FORM",
        help="default: plain numbers, or angles if they have units",
    )
    add("--with-units", choices=TURNS, help="of its angles; default: those of --units")
    add("--with-period", metavar="P", help="of its times or phases")


def _add_shared(command: argparse.ArgumentParser, by: str, flip: str) -> None:
    add = command.add_argument_group("what the rows are").add_argument
    add("--example", choices=EXAMPLES, help="shipped data, in place of a file")
    add("--as", dest="form", help="one of the forms below, unless the file's format says it")
    add("--columns", metavar="A,B", help="names, numbers from 1, or a span A..B")
    add("--units", choices=TURNS, help="of angles, unless the file states them")
    add("--period", metavar="P", help="of times and phases: a number, day, week or year")
    add("--date-format", metavar="FORMAT", help="like %%d/%%m/%%Y, where the dates do not show it")
    add("--resolution", metavar="STEP", help="to which the values were rounded, in the file's units")
    add("--rounding", choices=ROUNDINGS, help="default: nearest, but floor for clock times and dates")
    add("--symmetry", metavar="GROUP", help="of a crystal: m-3m, 6/mmm, mmm, O, D6, D3y, C2y, C1, ...")
    add("--maps", choices=MAPS, help="which way a crystal's quaternions or matrices go")
    add("--grain-angle", type=float, metavar="DEGREES", help="that divides an EBSD map's grains; default: 5")
    add("--counts", metavar="COL", help="how often each row occurred")
    add("--weights", metavar="COL", help="how much each row weighs")
    add(
        "--ignore",
        action="extend",
        type=lambda text: text.split(","),
        metavar="COLS",
        help="columns that have no bearing on the points",
    )
    add("--flip", action="store_true", help=flip)
    add("--where", action="append", metavar="CONDITION", help="like site=A,B or 'depth<70'; may be repeated")
    add("--by", metavar="COL", help=by)
    add("--groups", metavar="COLS", help="rows with the same labels are replicates")
    add("--dependence", choices=["auto", "none", "serial"], default="auto", help="whether rows are a series")
    add("--missing", action="append", metavar="CODE", help="a code for no value; may be repeated")
    add("--drop-invalid", action="store_true", help="leave out a few rows that are no points of the manifold")
    add("--zero-is-north", action="store_true", help="accept degrees that hold both 0 and 360")
    add = command.add_argument_group("the file, where it is not found by itself").add_argument
    add("--sheet", metavar="NAME", help="a sheet, a MagIC table, a star block or a file in a zip")
    add("--separator", metavar="CHAR")
    add("--skip", type=_count, default=0, metavar="LINES")
    add("--encoding", metavar="NAME")
    add = command.add_argument_group("output").add_argument
    add("--seed", type=_count, default=0, metavar="N", help="default: 0")
    add("--json", action="store_true", help="print the result as JSON")
    add("--report", type=Path, metavar="OUT.html", help="also write one self-contained page")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="manifoldstein", description=ms.__doc__)
    top.add_argument("--version", action="version", version=ms.__version__)
    commands = top.add_subparsers(dest="command", required=True)
    forms = "forms:\n" + "\n".join(f"  {name:17}{form.convention}" for name, form in FORMS.items())
    names = ", ".join([*FAMILIES, *ALIASES, REGRESSION]) + f"; for lengths: {', '.join(LENGTHS)}"
    models = "models:\n" + textwrap.indent(textwrap.fill(names, 76, break_on_hyphens=False), "  ")

    def command(name: str, files: str, purpose: str, epilog: str) -> argparse.ArgumentParser:
        made = commands.add_parser(
            name,
            usage=f"manifoldstein {name} {files} [--as FORM] [options]",
            help=purpose,
            description=f"{purpose.capitalize()}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        made.add_argument(
            "files", nargs="*", metavar="FILE", help="a table, or a field's own file; - is standard input"
        )
        return made

    check = command(
        "check",
        "FILE",
        "fit models to a file, test them and rank them",
        f"{forms}\n\n{models}\n{MODEL_SYNTAX}",
    )
    check.add_argument(
        "--model", action="append", metavar="NAME", help="may be repeated; default: the usual ones"
    )
    check.add_argument(
        "--given", metavar="COLS", help="on which the law may depend; hour:24 is a column with a period"
    )
    check.add_argument("--length", metavar="COL", help=LENGTH)
    _add_shared(check, APART, INVERT)
    two = command("two-sample", "FILE [FILE ...]", "test whether two or more samples differ", forms)
    two.add_argument("--means", action="store_true", help="compare the means, not the whole distributions")
    two.add_argument("--length", metavar="COL", help=LENGTH)
    two.add_argument("--paired", action="store_true", help="the samples' rows are matched in order")
    _add_shared(two, "its labels divide one file", "invert one polarity; with no --by, compare the two")
    symmetry = command("symmetry", "FILE", "test whether a distribution has a symmetry", forms)
    symmetry.add_argument(
        "--kind", choices=KINDS, help="default: reflective for angles, rotational for directions"
    )
    symmetry.add_argument(
        "--axis", type=_numbers, metavar="A,B", help="written like a row of the file; default: estimated"
    )
    _add_shared(symmetry, APART, INVERT)
    linked = command("independence", "FILE --with COLS", "test whether columns are independent", forms)
    _add_second_point(linked)
    _add_shared(linked, APART, INVERT)
    return top


def joined(arguments: list[str]) -> list[str]:
    """With values like -3m and -1e9 joined to their flag, since argparse takes them for flags."""
    words: list[str] = []
    for word in arguments:
        if words and words[-1] in ("--symmetry", "--missing", "--axis") and re.match(r"-[\d.]", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def repeatable(arguments: list[str], options: argparse.Namespace) -> list[str]:
    """The words of the command as it was typed, without the folders, which may name the user."""
    own = [found[0] for found in map(own_file, vars(options).get("model") or []) if found]
    paths = [*options.files, *own]
    words = []
    for flag, word in zip(["", *arguments], arguments, strict=False):
        if flag == "--report" or word.startswith("--report="):
            word = "--report=" * (flag != "--report") + options.report.name
        for path in paths:
            word = word.replace(path, Path(path).name)
        words.append(word)
    seeded = any(word.startswith("--seed") for word in words)
    return ["manifoldstein", *map(shlex.quote, words), *([] if seeded else ["--seed", str(options.seed)])]
