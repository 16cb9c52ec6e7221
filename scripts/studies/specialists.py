"""The default tests beside the specialists' own, on problems that the weights were not chosen on."""

from functools import partial

import numpy as np

from scripts import study
from scripts.studies import classical


def _trial(problem, strength, rng):
    return problem.test(problem.samples(strength, 1, rng)[0], rng).pvalue


def specialists(run):
    panels, rng = {}, np.random.default_rng(run.seed)
    for problem in classical.problems(1):
        strength = problem.strength(rng)
        peers = problem.peer_power(strength, 3000, rng)
        ours = run.power(f"{problem.panel}, {problem.name}", partial(_trial, problem, strength), 200)
        print(f"  n = {problem.n}, best peer {max(peers.values()):.2f}", flush=True)
        panels.setdefault(problem.panel, []).append((ours, peers))
    rows = []
    for panel, found in panels.items():
        means = {name: np.mean([peers[name] for _, peers in found]) for name in found[0][1]}
        best, ours = max(means, key=means.get), np.mean([ours for ours, _ in found])
        rows.append([panel, len(found), f"{ours:.2f}", f"{means[best]:.2f}, {best}", f"{_best(found):.2f}"])
    every = [each for found in panels.values() for each in found]
    rows.append(["all", len(every), f"{np.mean([ours for ours, _ in every]):.3f}", "", f"{_best(every):.3f}"])
    return ["panel", "problems", "our default", "the best single peer", "each problem's best peer"], rows


def _best(found):
    return np.mean([max(peers.values()) for _, peers in found])


if __name__ == "__main__":
    study.main(__doc__, specialists)
