"""Sampling and fitting beside SciPy and pycircstat2. Run it alone: python -m benchmarks.models"""

from functools import partial

import numpy as np
from pycircstat2.clustering import MovM
from scipy import stats

import manifoldstein as ms
from benchmarks.timing import seconds
from scripts.problems import unit
from scripts.study import write_table


def row(work, ours, peer, repeats, note=""):
    fast, slow = seconds(ours, repeats), seconds(peer, repeats)
    return [work, f"{1e3 * fast:.3g}", f"{1e3 * slow:.4g}", f"{slow / fast:.1f}×", note]


def von_mises_fisher(rng):
    for d, n in ((3, 100), (3, 1_000_000), (100, 10_000)):
        model, repeats = ms.VonMisesFisher(unit(np.arange(d)), 20), 101 if n < 1000 else 5
        x, draw = model.sample(n, rng), partial(stats.vonmises_fisher.rvs, model.mu, 20, n, rng)
        where = f"in R^{d}, n = {n:,}"
        yield row(f"vMF draws {where}", partial(model.sample, n, rng), draw, repeats, "SciPy")
        fits = partial(ms.VonMisesFisher.fit, x), partial(stats.vonmises_fisher.fit, x)
        yield row(f"vMF fit {where}", *fits, repeats, "SciPy")


def von_mises_mixture(rng):
    family = ms.Mixture.of(ms.VonMises, 2)
    for n in (100, 1000, 100_000):
        x = ms.Mixture([ms.VonMises(0.5, 4), ms.VonMises(3, 2)], [0.55, 0.45]).sample(n, rng) % (2 * np.pi)
        peer = MovM(n_clusters=2, unit="radian", random_seed=0)
        peer.fit(x, verbose=False)
        theirs = ms.Mixture(list(map(ms.VonMises, peer.m_, peer.kappa_)), peer.p_)
        gain = np.sum(family.fit(x).log_density(x) - theirs.log_density(x))
        yield row(
            f"two von Mises, n = {n:,}",
            partial(family.fit, x),
            lambda x=x: MovM(n_clusters=2, unit="radian", random_seed=0).fit(x, verbose=False),
            7 if n < 10_000 else 1,
            f"pycircstat2; our log likelihood is higher by {gain:.2g}",
        )


def main(rng):
    rows = [*von_mises_fisher(rng), *von_mises_mixture(rng)]
    write_table("model-speed", ["work", "ours, ms", "peer, ms", "ratio", "peer"], rows)


if __name__ == "__main__":
    main(np.random.default_rng(2027))
