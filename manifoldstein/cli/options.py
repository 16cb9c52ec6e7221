"""The command's flags and its help."""

import argparse
import shlex
import textwrap
from pathlib import Path
from typing import NoReturn

import manifoldstein as ms
from manifoldstein.cli.catalogue import FAMILIES, own_file
from manifoldstein.data.forms import FORMS, TURNS
from manifoldstein.io.examples import EXAMPLES

# The flags that `read` takes under the same names.
READING = [
    "form",
    "columns",
    "units",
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
MODEL_SYNTAX = """
  von-mises:kappa=2             holds a parameter fixed
  von-mises-fisher:mu=[0,60]    a direction is written like a row of the file
  von-mises:components=2        a mixture
  file.py:name                  your own model or family, from a Python file"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number from 0, not {text!r}")
    return int(text)


def _add_shared(command: argparse.ArgumentParser, by: str, flip: str) -> None:
    add = command.add_argument_group("what the rows are").add_argument
    add("--example", choices=EXAMPLES, help="shipped data, in place of a file")
    add("--as", dest="form", help="one of the forms below")
    add("--columns", metavar="A,B", help="names, numbers from 1, or a span A..B")
    add("--units", choices=TURNS, help="of angles, unless the file states them")
    add("--symmetry", metavar="GROUP", help="of a crystal: O, D6, D4, D3, D2, C2, C1, ...")
    add("--flip", action="store_true", help=flip)
    add("--where", action="append", metavar="CONDITION", help="like site=A,B or 'depth<70'; may be repeated")
    add("--by", metavar="COL", help=by)
    add("--groups", metavar="COLS", help="rows with the same labels are replicates")
    add("--dependence", choices=["auto", "none", "serial"], default="auto", help="whether rows are a series")
    add("--missing", action="append", metavar="CODE", help="a code for no value; may be repeated")
    add("--zero-is-north", action="store_true", help="accept degrees that hold both 0 and 360")
    add = command.add_argument_group("the file, where it is not found by itself").add_argument
    add("--sheet", metavar="NAME")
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
    models = "models:\n" + textwrap.indent(
        textwrap.fill(", ".join(FAMILIES), 76, break_on_hyphens=False), "  "
    )

    def command(name: str, files: str, purpose: str, epilog: str) -> argparse.ArgumentParser:
        made = commands.add_parser(
            name,
            usage=f"manifoldstein {name} {files} --as FORM [options]",
            help=purpose,
            description=f"{purpose.capitalize()}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        made.add_argument(
            "files", nargs="*", metavar="FILE", help="a text table, xlsx or npy; - is standard input"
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
    _add_shared(check, "test the rows of each label apart", "invert the directions of the rarer polarity")
    two = command("two-sample", "FILE [FILE]", "test whether two samples have the same distribution", forms)
    two.add_argument("--paired", action="store_true", help="the samples' rows are matched in order")
    _add_shared(two, "its two labels divide one file", "invert one polarity; with no --by, compare the two")
    return top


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
