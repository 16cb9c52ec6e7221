"""The level and the power of ksd_test on the further spaces and on a region."""

from functools import partial

import manifoldstein as ms
from scripts import study
from scripts.studies import space_problems

BOUNDS = (0.03, 0.07)


def trial(model, sample, n, rng, **options):
    return ms.ksd_test(sample(n, rng), model, rng=rng, **options).pvalue


def space_level(run):
    rows = []
    for name, (model, true, (misfit, wrong)) in space_problems.cases().items():
        # Sign flips take no draws from the model, so they test Stein's identity itself.
        plain = partial(trial, model, true, 200, kernel=ms.GaussianKernel(1))
        rows.append(
            [
                name,
                run.level(f"{name} default", partial(trial, model, true, 100), BOUNDS, 100),
                run.level(f"{name} plain", plain, BOUNDS, 200),
                misfit,
                f"{run.power(name, partial(trial, model, wrong, 200), trials=40):.2f}",
            ]
        )
    return ["space", "level, default", "level, one kernel", "wrong model: the data have", "power"], rows


if __name__ == "__main__":
    study.main(__doc__, space_level)
