"""Reruns the experiments of the two source papers, and writes their figures and tables into the docs."""

import argparse
from dataclasses import dataclass, replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

import manifoldstein as ms
from scripts import study
from scripts.problems import TWO_SAMPLE
from scripts.studies import papers_slopes, papers_two_sample
from scripts.studies.papers_slopes import KERNEL, OPERATORS


@dataclass(frozen=True)
class Setting:
    rotation_trials: int
    two_sample_trials: int
    sizes: tuple  # tested points of each sample
    dimensions: tuple
    size_for_dimensions: int
    seed: int = 2027

    def options(self, trials):
        return {"trials": trials, "rng": self.seed, "n_jobs": -1}


KAPPAS = [0.5, 0.7, 1, 1.4, 2, 3, 5, 7, 10, 14, 20]
QUICK = Setting(100, 50, (250, 500, 1000, 2000), (5, 50, 300), 1000)
FULL = Setting(1000, 500, (1000, 2000, 3000, 4000, 5000), (5, 300, 600, 900, 1200, 1500), 10_000)


def panels(count, **options):
    rows, columns = (2, 2) if count == 4 else (1, count)
    figure, axes = plt.subplots(rows, columns, figsize=(9, 3.4 * rows), layout="constrained", **options)
    return figure, axes.ravel()


def share_legend(figure):
    handles, labels = figure.axes[0].get_legend_handles_labels()
    for ax in figure.axes:
        ax.get_legend().remove()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)


def power_panels(results, title):
    figure, axes = panels(len(results), sharey=True)
    for ax, (name, result) in zip(axes, results.items(), strict=True):
        result.plot(ax).set_title(name)
        ax.set_xticks(result.values, [f"{value:g}" for value in result.values])
        ax.minorticks_off()
        if not ax.get_subplotspec().is_first_col():
            ax.set_ylabel("")
    figure.suptitle(title)
    share_legend(figure)
    first = next(iter(results.values()))
    rows = [
        [name, f"{result.parameter} = {value:g}", *(f"{rate:.2f}" for rate in rates)]
        for name, result in results.items()
        for value, rates in zip(result.values, result.rates.T, strict=True)
    ]
    return figure, ([f"{first.trials} trials", "", *first.tests], rows)


def efficiency(setting):
    figure, axes = panels(2)
    rows = []
    path = partial(ms.efficiency_curve, ms.Uniform(ms.Circle()), partial(ms.VonMises, 0), KAPPAS, name="κ")
    for normalizer in ("eigenvalue", "norm"):
        for name in ("order 1", "chart form"):
            pairs, cells = ((0, OPERATORS[name]), (OPERATORS[name], 2)), []
            for ax, pair, title in zip(axes, pairs, ("E₀,₁", "E₁,₂"), strict=True):
                curve = path(operators=pair, kernel=KERNEL, normalizer=normalizer)
                curve.plot(ax, label=f"{name}, {normalizer}").set_title(title)
                cells += [f"{curve.efficiencies[i]:.4f}" for i in np.searchsorted(KAPPAS, [1, 5, 20])]
            rows.append([name, normalizer, *cells])
    share_legend(figure)
    columns = [f"{name}, κ = {kappa}" for name in ("E₀,₁", "E₁,₂") for kappa in (1, 5, 20)]
    return figure, (["first order", "normalizer", *columns], rows)


def _sheared(b):
    return ms.MatrixFisher([[1, b, 0], [b, 1, 0], [0, 0, 1]])


def rotations(setting):
    tests = {name: partial(ms.ksd_test, operator=each, kernel=KERNEL) for name, each in OPERATORS.items()}
    run = partial(ms.power, n=100, tests=tests, **setting.options(setting.rotation_trials))
    results = {
        "uniform against Fisher": run(
            ms.Uniform(ms.SpecialOrthogonal(3)),
            lambda kappa: ms.MatrixFisher(kappa * np.eye(3)),
            values=[0, 0.15, 0.3, 0.45],
            name="κ",
        ),
        "Fisher against Fisher": run(_sheared(0), _sheared, values=[0, 0.5, 1, 1.5], name="b"),
    }
    return power_panels(results, f"SO(3), n = 100, {setting.rotation_trials} trials")


def wind(setting):
    result = ms.fssd_test(ms.load_wind(), ms.BivariateVonMises, n_locations=10, rng=setting.seed)
    ax = result.plot()
    ax.set_title(f"{ax.get_title()}\nangle 1: the wind at midnight; angle 2: at noon")
    places = np.degrees(result.locations) % 360
    rows = [
        [name, *(f"{value:.0f}°" for value in column)]
        for name, column in zip(("midnight", "noon"), places.T, strict=True)
    ]
    rows.append(["z", *(f"{z:.1f}" for z in result.z_scores)])
    return ax.figure, ([f"p = {result.pvalue:.2g}", *range(1, 11)], rows)


def sizes(setting):
    options = setting.options(setting.two_sample_trials)
    results = {name: papers_two_sample.against_n(name, setting.sizes, **options) for name in TWO_SAMPLE}
    return power_panels(results, f"n tested points of each sample, {setting.two_sample_trials} trials")


def dimensions(setting):
    size, options = setting.size_for_dimensions, setting.options(setting.two_sample_trials)
    results = {
        name: papers_two_sample.against_d(name, setting.dimensions, size, **options)
        for name in papers_two_sample.FIRST_COORDINATE
    }
    return power_panels(results, f"{size:,} tested points of each sample, {setting.two_sample_trials} trials")


def series(setting):
    return None, papers_slopes.series_table()


def decay(setting):
    return None, papers_slopes.decay_table(np.random.default_rng(setting.seed))


PARTS = {part.__name__: part for part in (efficiency, rotations, wind, sizes, dimensions, series, decay)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--full", action="store_true", help="the poster's sizes and trials")
    parser.add_argument("--seed", type=int, default=QUICK.seed)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in options.parts or PARTS:
        figure, table = PARTS[name](replace(FULL if options.full else QUICK, seed=options.seed))
        study.write_table(f"papers-{name}", *table)
        if figure:
            figure.savefig(study.DOCS / "figures" / f"{name}.png", dpi=100)
            plt.close(figure)


if __name__ == "__main__":
    main()
