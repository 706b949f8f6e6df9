"""The eleven tables of the twin-learning survey, from the UCI and KEEL repositories.

Run in the peers' environment, this writes them as CSV files into a folder.
"""

import sys
from pathlib import Path

from benchmarks.accuracy.tables import classes, keel, load

TABLES = {
    "wisconsin": keel("wisconsin"),
    "bupa": keel("bupa"),
    "haberman": classes("common", "haberman/haberman.dat"),
    "vowel": keel("vowel"),
    "sonar": keel("sonar"),
    "shuttle": classes("common", "shuttle-c0-vs-c4/shuttle-c0-vs-c4.dat"),
    "vehicle": keel("vehicle"),
    "yeast": classes("common", "yeast/yeast.data.txt", separator=r"\s+", drop=("x0",)),
    "australian": keel("australian"),
    "ionosphere": keel("ionosphere"),
    "pima": keel("pima"),
}

if __name__ == "__main__":
    for name, source in TABLES.items():
        load(source).to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
