"""Classical problems, each at the strength where its best specialist test has a power of about 0.75.

There are two sets, with other sizes and shapes: weights are chosen on set 0, and reported on set 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

import numpy as np

import manifoldstein as ms
from scripts.studies import peers

TARGET = 0.75


@dataclass(frozen=True)
class Problem:
    panel: str
    name: str
    n: int
    draw: Callable  # (strength from 0 to 1, rows, rng) -> points
    model: object  # a model or a family; or for two samples, the law of the second
    peers: dict
    two_samples: bool = False

    def samples(self, strength, count, rng):
        x = self.draw(strength, count * self.n, rng)
        x = x.reshape(count, self.n, *x.shape[1:])
        if self.two_samples:
            return np.concatenate([x, self.model.sample(count * self.n, rng).reshape(x.shape)], axis=1)
        return x

    def under_null(self, x, rng):
        """Samples like x under the null: from the nearest model, or with their rows shuffled."""
        if self.two_samples:
            return np.stack([rng.permutation(each) for each in x])
        rows = x.reshape(-1, *x.shape[2:])
        model = self.model.fit(rows[:20_000]) if isinstance(self.model, type) else self.model
        return model.sample(len(rows), rng).reshape(x.shape)

    def peer_power(self, strength, count, rng):
        x = self.samples(strength, count, rng)
        null = self.under_null(x, rng)
        return {name: np.mean(f(x) > np.quantile(f(null), 0.95)) for name, f in self.peers.items()}

    def strength(self, rng):
        low, high = 0.0, 1.0
        for count in (200, 300, 500, 800, 800, 1000, 1000):
            middle = (low + high) / 2
            strong = max(self.peer_power(middle, count, rng).values()) > TARGET
            low, high = (low, middle) if strong else (middle, high)
        return (low + high) / 2

    def test(self, x, rng):
        if self.two_samples:
            return ms.mmd_test(*np.split(x, 2), manifold=self.model.manifold, rng=rng)
        return ms.ksd_test(x, self.model, rng=rng)


def _mixed(first, second, share, n, rng):
    x, chosen = first(n, rng), rng.random(n) < share
    x[chosen] = second(n, rng)[chosen]
    return x


def _circle(v):
    def modes(count):
        return lambda s, n, rng: (rng.vonmises(0, 4 * s, n) + 2 * np.pi * rng.integers(count, size=n)) / count

    def skew(s, n, rng):
        return _mixed(
            ms.Uniform(ms.Circle()).sample,
            lambda n, rng: rng.gamma(1 + v / 2, 0.7, n) % (2 * np.pi),
            s,
            n,
            rng,
        )

    def uneven(s, n, rng):
        return rng.vonmises(0, 8 * s, n) + (2.6 - 0.3 * v) * (rng.random(n) < 0.5)

    shapes = {"one mode": modes(1), "two modes": modes(2), "three modes": modes(3), "four modes": modes(4)}
    return shapes | {"skew": skew, "two modes, not opposite": uneven}


def _sphere(d, v):
    pole, scale = np.eye(d)[0], np.sqrt(d / 3)

    def by_height(log_density):
        def draw(s, n, rng):
            grid = np.linspace(-1, 1, 4001)[1:-1]
            heights = s * log_density(grid) + (d - 3) / 2 * np.log1p(-(grid**2))
            mass = np.cumsum(np.exp(heights - heights.max()))
            t, rest = np.interp(rng.random(n), mass / mass[-1], grid), ms.Sphere(d - 2).random_uniform(n, rng)
            return np.column_stack([t, np.sqrt(1 - t**2)[:, None] * rest])

        return draw

    def cross(s, n, rng):
        x = ms.VonMisesFisher(pole, s * (60 if d == 3 else 300)).sample(n, rng) * rng.choice([-1, 1], (n, 1))
        return np.take_along_axis(x, (np.arange(d) + rng.integers(3, size=(n, 1))) % d, axis=1)

    return {
        "von Mises-Fisher": by_height(lambda t: 2 * scale**1.5 * t),
        "bipolar": by_height(lambda t: 4 * scale**1.5 * t**2),
        "girdle": by_height(lambda t: -8 * scale**4 * t**2),
        "small circle": by_height(lambda t: -8 * scale**4 * (t - (0.25 + 0.1 * v) / scale**0.5) ** 2),
        "cross of modes": cross,
    }


def _von_mises(v):
    base, flat = ms.VonMises(0, 3 + 2 * v), ms.Uniform(ms.Circle())
    return {
        "heavy tails": lambda s, n, rng: ms.WrappedCauchy(0, 0.3 + 0.6 * s).sample(n, rng),
        "skew": lambda s, n, rng: (
            rng.gamma(0.5 / s**2 + 1, 1, n) * 0.6 / np.sqrt(0.5 / s**2 + 1) % (2 * np.pi)
        ),
        "outliers": lambda s, n, rng: _mixed(ms.VonMises(0, 10 + 5 * v).sample, flat.sample, 0.3 * s, n, rng),
        "close modes": lambda s, n, rng: base.sample(n, rng) + 1.5 * s * rng.choice([-1, 1], n),
    }


def _fisher(v):
    pole, kappa, flat = [0, 0, 1], 10 + 8 * v, ms.Uniform(ms.Sphere(2))

    def lifted(offsets):
        x = np.column_stack([offsets / np.sqrt(kappa), np.ones(len(offsets))])
        return x / np.linalg.norm(x, axis=1, keepdims=True)

    def skew(s, n, rng):
        shape = 0.15 / s**2
        return lifted(
            np.column_stack([(rng.gamma(shape, 1, n) - shape) / np.sqrt(shape), rng.normal(size=n)])
        )

    return {
        "heavy tails": lambda s, n, rng: lifted(rng.normal(size=(n, 2)) * rng.lognormal(0, s, (n, 1)) / 2),
        "skew": skew,
        "outliers": lambda s, n, rng: _mixed(
            ms.VonMisesFisher(pole, 2 * kappa).sample, flat.sample, 0.2 * s, n, rng
        ),
        "close modes": lambda s, n, rng: lifted(
            rng.normal(size=(n, 2)) + np.outer(rng.choice([-3, 3], n), [s, 0])
        ),
        "Kent": lambda s, n, rng: ms.Kent(pole, kappa, 0.55 * kappa * s, [1, 0, 0]).sample(n, rng),
    }


def _normal(d, v):
    def first(change):
        def draw(s, n, rng):
            x = rng.normal(size=(n, d))
            x[:, 0] = change(s, x, rng)
            return x

        return draw

    def short(s, n, rng):
        z = rng.normal(size=(n, d))
        return z / (1 + (2.5 * s * np.linalg.norm(z, axis=1, keepdims=True)) ** 2) ** 0.5

    shapes = {
        "long tails": lambda s, n, rng: rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(1 / s, (n, 1))),
        "short tails": short,
        "skew": first(lambda s, x, rng: rng.gamma(0.3 / s**2, 1, len(x)) if v else np.exp(1.2 * s * x[:, 0])),
        "two modes": first(lambda s, x, rng: x[:, 0] + 10 * s * (rng.random(len(x)) < 0.5 - 0.1 * v)),
    }
    return shapes | ({"banana": first(lambda s, x, rng: x[:, 0] + 2 * s * x[:, 1] ** 2)} if d > 1 else {})


def _two_on_the_circle(v):
    kappa, flat, turn = 3 + 2 * v, ms.Uniform(ms.Circle()), 1.2 - 0.3 * v
    base = ms.VonMises(0, kappa)
    tight = ms.VonMises(0, 4 * kappa)
    return {
        "shift": (base, lambda s, n, rng: base.sample(n, rng) + s),
        "spread": (base, lambda s, n, rng: ms.VonMises(0, kappa * 20**s).sample(n, rng)),
        "shape": (
            base,
            lambda s, n, rng: _mixed(
                base.sample,
                lambda n, rng: rng.vonmises(0, 50 * kappa, n) + rng.choice([-1, 1], n) / np.sqrt(kappa),
                s,
                n,
                rng,
            ),
        ),
        "bump": (
            base,
            lambda s, n, rng: _mixed(base.sample, ms.VonMises(turn / 2, 200).sample, 0.8 * s, n, rng),
        ),
        "outliers": (tight, lambda s, n, rng: _mixed(tight.sample, flat.sample, 0.7 * s, n, rng)),
    }


def _two_on_the_sphere(v):
    pole, kappa, turn = [0, 0, 1], 6 + 4 * v, 1.2 - 0.3 * v
    fisher, peak = (
        ms.VonMisesFisher(pole, kappa),
        ms.VonMisesFisher([np.sin(turn / 2), 0, np.cos(turn / 2)], 200),
    )
    narrow = ms.VonMisesFisher(pole, 3 * kappa)

    def oval(s, n, rng):
        x = fisher.sample(n, rng)
        longitude = rng.vonmises(0, 8 * s**2, n) / 2 + np.pi * rng.integers(2, size=n)
        ring = np.hypot(x[:, 0], x[:, 1])
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), x[:, 2]])

    return {
        "shift": (
            fisher,
            lambda s, n, rng: ms.VonMisesFisher([np.sin(s), 0, np.cos(s)], kappa).sample(n, rng),
        ),
        "spread": (fisher, lambda s, n, rng: ms.VonMisesFisher(pole, kappa * 8**s).sample(n, rng)),
        "shape": (fisher, oval),
        "bump": (fisher, lambda s, n, rng: _mixed(fisher.sample, peak.sample, 0.8 * s, n, rng)),
        "outliers": (
            narrow,
            lambda s, n, rng: _mixed(narrow.sample, ms.Uniform(ms.Sphere(2)).sample, 0.7 * s, n, rng),
        ),
    }


def problems(v):
    """The problems of set 0 or 1."""
    sizes = cycle([(30, 80, 45), (100, 20, 50, 60)][v])
    one_sample = [
        ("uniformity on the circle", "", _circle(v), ms.Uniform(ms.Circle()), peers.CIRCLE),
        *(
            (
                "uniformity on spheres",
                f"S{'²' if d == 3 else '¹⁰'}, ",
                _sphere(d, v),
                ms.Uniform(ms.Sphere(d - 1)),
                peers.SPHERE,
            )
            for d in (3, 11)
        ),
        ("fitted von Mises", "", _von_mises(v), ms.VonMises, peers.VON_MISES),
        ("fitted Fisher", "", _fisher(v), ms.VonMisesFisher, peers.FISHER),
        *(
            ("fitted normal", f"R{'¹' if d == 1 else '³'}, ", _normal(d, v), ms.Normal, peers.NORMAL)
            for d in (1, 3)
        ),
    ]
    found = [
        Problem(panel, prefix + name, next(sizes), draw, model, rivals)
        for panel, prefix, shapes, model, rivals in one_sample
        for name, draw in shapes.items()
    ]
    sizes, watson = cycle([(25, 45), (50, 30, 40)][v]), {"Watson's U²": peers.two_sample_watson}
    for where, shapes, more in zip(
        ("the circle", "S²"), (_two_on_the_circle(v), _two_on_the_sphere(v)), (watson, {}), strict=True
    ):
        rivals = more | peers.TWO_SAMPLES
        for name, (model, draw) in shapes.items():
            found.append(Problem(f"two samples on {where}", name, next(sizes), draw, model, rivals, True))
    return found
