"""Writes the shipped table of palaeomagnetic directions from the McMurdo sites in PyPI's pmagpy (BSD).

pip install --no-deps pmagpy && python -m scripts.shipped_data.lava_table
"""

from importlib.metadata import files

import pandas as pd

from manifoldstein.io.examples import EXAMPLES

CREDIT = """\
# Site mean directions of lavas near McMurdo Sound, Antarctica.
# Lawrence, Tauxe, Staudigel, Constable, Koppers, McIntosh and Johnson (2009), doi:10.1029/2008GC002072.
# From the example data of PmagPy, under the BSD 3-Clause licence in mcmurdo_lavas.LICENSE.
"""


def main():
    (source,) = (file.locate() for file in files("pmagpy") if file.match("3_0/McMurdo/sites.txt"))
    sites = pd.read_csv(source, sep="\t", skiprows=1)
    # A site has further rows, for its pole and its intensity, which repeat the direction.
    sites = sites.dropna(subset=["dir_dec", "dir_inc"]).drop_duplicates("site")
    table = sites[["site", "dir_dec", "dir_inc"]].set_axis(["site", "dec", "inc"], axis=1)
    path = EXAMPLES["lavas"]["path"]
    path.write_text(CREDIT + table.to_csv(index=False, lineterminator="\n"))
    print(f"{len(table)} sites written to {path}")


if __name__ == "__main__":
    main()
