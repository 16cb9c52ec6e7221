"""Does ME name the telling pixels and words? python -m scripts.checks.telling_columns FOLDER

The folder holds digits.csv (a column `digit`, and one for each pixel) and user2008_word_counts.csv
(a column `session`, and one for each word).
"""

import sys
from pathlib import Path

import pandas as pd

import manifoldstein as ms


def holds(label, result, telling, count):
    """Whether the test rejects, and its first `count` coordinates are telling ones."""
    first = [name for name, _ in result.ranking[:count]]
    good = result.pvalue < 0.05 and set(first) <= set(telling)
    print(f"{label}: p = {result.pvalue:.2g}, first {', '.join(first)}: {'right' if good else 'WRONG'}")
    return good


def pixels(folder, dependence):
    """Threes against eights. The rows come writer by writer."""
    digits = pd.read_csv(folder / "digits.csv").set_index("digit")
    telling = (digits.loc[3].mean() - digits.loc[8].mean()).abs().nlargest(4).index
    label = f"pixels, dependence={dependence!r}"
    try:
        result = ms.me_test(digits.loc[3], digits.loc[8], dependence=dependence, rng=0)
    except ms.TooFewStretches:
        print(f"{label}: REFUSED, as too short a series")
        return False
    return holds(label, result, telling, 2)


def words(folder):
    """There are more words than texts."""
    counts = pd.read_csv(folder / "user2008_word_counts.csv").drop(columns="session")
    about_models = counts["w_model"] + counts["w_models"] > 2
    result = ms.me_test(counts[about_models], counts[~about_models], rng=0)
    return holds("words", result, ["w_model", "w_models"], 1)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sys.exit(not all([pixels(folder, "auto"), pixels(folder, "none"), words(folder)]))
