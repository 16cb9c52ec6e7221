"""Draws docs/wind.png: python -m scripts.shipped_data.readme_picture"""

import pandas as pd

import manifoldstein as ms
from scripts.study import DOCS

if __name__ == "__main__":
    wind = pd.DataFrame(ms.load_wind(), columns=["wind direction at midnight", "wind direction at noon"])
    ms.misfit_map(wind, ms.BivariateVonMises, rng=0).plot().figure.savefig(DOCS / "wind.png", dpi=90)
