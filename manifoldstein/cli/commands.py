"""Runs a subcommand, and prints or writes what it found."""

import json
from argparse import Namespace
from dataclasses import replace

import manifoldstein as ms
from manifoldstein.cli.check import check
from manifoldstein.cli.options import repeatable
from manifoldstein.cli.own import own_faults
from manifoldstein.cli.samples import two_sample
from manifoldstein.cli.structure import independence, symmetry
from manifoldstein.report.page import check_destination, digests_of, write_page
from manifoldstein.report.text import as_text

COMMANDS = {"check": check, "two-sample": two_sample, "symmetry": symmetry, "independence": independence}


def run(arguments: list[str], options: Namespace) -> None:
    if options.report:
        check_destination(options.report, options.files)
    digests = digests_of(options.files) if options.report else []
    with own_faults(vars(options).get("model") or []):
        study = COMMANDS[options.command](options)
    if options.json:
        entries = [finding.to_dict() for finding in study.findings]
        print(json.dumps(entries[0] if study.findings[0].label is None else entries), flush=True)
    else:
        print(as_text(study.findings), flush=True)
    if options.report:
        study = replace(study, is_flipped=options.flip)
        write_page(options.report, study, repeatable(arguments, options), digests, ms.__version__)
