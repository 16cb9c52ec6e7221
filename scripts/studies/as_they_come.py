"""The default verdict on data that are rounded, repeated or dependent, and on models that are wrong."""

from functools import partial

import numpy as np

import manifoldstein as ms
from manifoldstein.data.dependence import find_dependence
from manifoldstein.data.sample import Sample
from scripts import hard_data, problems, study


def _pvalue(case, rng):
    try:
        return case(rng).pvalue
    except ms.TooFewStretches:
        return np.nan


def _levels(run, cases, most):
    rows = [[name, run.level(name, partial(_pvalue, case), (0, most), 500)] for name, case in cases.items()]
    return ["data", "level"], rows


def recorded_level(run):
    return _levels(run, hard_data.ROUNDED_OR_REPEATED, 0.09)


def ordered_level(run):
    def shuffled(rng):
        model = problems.null_models(False)[rng.choice(["circle", "S²", "SO(3)", "R³"])]
        found = find_dependence(
            Sample(model.manifold, model.sample(int(10 ** rng.uniform(1.3, 3.3)), rng)), "auto", None
        )
        return found.kind == "series", found.too_short

    header, rows = _levels(run, hard_data.DEPENDENT, 0.1)
    series, refused = run.run("shuffled", shuffled, 10_000).mean(axis=0)
    return header, [
        *rows,
        ["independent rows: taken for a series, and refused", f"{series:.3f} and {refused:g}"],
    ]


def wrong_power(run):
    def rounding(rng):
        x = rng.normal(0.12, 1.12, 200)
        return [ms.ksd_test(z, ms.Normal(0, 1), rng=rng).pvalue for z in (x, hard_data.to_step(x, 0.5))]

    rows = [
        [name, f"{run.power(name, partial(_pvalue, case), 200):.2f}"]
        for name, case in hard_data.WRONG.items()
    ]
    pairs = {
        "a shifted, wider normal law: unrounded, and rounded to σ/2": rounding,
        "heavy tails: against the von Mises family, and against SciPy's fit": hard_data.fitted_by_scipy,
    }
    rows += [
        [name, " and ".join(f"{rate:.2f}" for rate in run.power(name, case, 200))]
        for name, case in pairs.items()
    ]
    return ["wrong model", "power"], rows


if __name__ == "__main__":
    study.main(__doc__, recorded_level, ordered_level, wrong_power)
