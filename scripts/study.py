"""Runs seeded trials on all cores, and writes the results into the tables of the docs."""

import argparse
import re
import zlib
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binom

DOCS = Path(__file__).parents[1] / "docs"
RERUN_TRIALS = 4000
BATCH = 10


def write_table(name, header, rows):
    """Replace what stands between <!-- name --> and <!-- end --> in the docs."""
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
    print(table, flush=True)
    pattern = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    pages = [page for page in DOCS.glob("*.md") if pattern.search(page.read_text("utf-8"))]
    if not pages:
        raise LookupError(f"No page in {DOCS} has a place for the table {name!r}.")
    for page in pages:
        text = pattern.sub(lambda found: f"{found[1]}\n{table}\n\n{found[2]}", page.read_text("utf-8"))
        page.write_text(text, "utf-8")


def _batch(trial, seeds):
    return [trial(np.random.default_rng(seed)) for seed in seeds]


class Study:
    """A trial is a function of a generator that returns a p-value, several, or NaN for a refusal."""

    def __init__(self, seed, share):
        self.seed, self.share = seed, share

    def run(self, label, trial, trials):
        seeds = [[self.seed, zlib.crc32(label.encode()), i] for i in range(int(trials * self.share))]
        jobs = (delayed(_batch)(trial, seeds[i : i + BATCH]) for i in range(0, len(seeds), BATCH))
        return np.concatenate(Parallel(n_jobs=-1)(jobs)).astype(float)

    def power(self, label, trial, trials=300, alpha=0.05):
        rates = np.mean(self.run(label, trial, trials) <= alpha, axis=0)
        print(f"{label}: {np.round(rates, 3)}", flush=True)
        return rates

    def level(self, label, trial, bounds, trials=1000, alpha=0.05):
        """The rejection rate as text. A clear miss is measured again on new seeds, and starred."""
        pvalues = self.run(label, trial, trials)
        refused = np.isnan(pvalues)
        if refused.all():
            return "refused"
        rate, mark = np.mean(pvalues[~refused] <= alpha), ""
        count = np.sum(~refused)
        low, high = binom.ppf(0.05, count, bounds[0]) if bounds[0] else 0, binom.isf(0.05, count, bounds[1])
        if not low <= round(rate * count) <= high and self.share == 1:
            pvalues = self.run(f"{label} again", trial, max(trials, RERUN_TRIALS))
            refused = np.isnan(pvalues)
            rate, mark = np.mean(pvalues[~refused] <= alpha), "*"
        text = f"{rate:.{3 + (alpha < 0.01)}f}{mark}"
        text += f" ({refused.mean():.1%} refused)" * bool(refused.any())
        print(f"{label}: {text}; at 0.25: {np.mean(pvalues[~refused] <= 0.25):.3f}", flush=True)
        return text


def main(description, *tables):
    """Each table is a function of a Study that returns a header and rows."""
    by_name = {table.__name__.replace("_", "-"): table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(by_name)} (default: all)")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument(
        "--share", type=float, default=1, help="run this share of the trials, and write nothing"
    )
    options = parser.parse_args()
    for name in options.tables or by_name:
        header, rows = by_name[name](Study(options.seed, options.share))
        if options.share == 1:
            write_table(name, header, rows)
