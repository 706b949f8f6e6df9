import numpy as np
import pandas as pd
from click.testing import CliRunner

from automl_elm.cli import main


def invoke(*arguments):
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def houses(n=300, seed=0):
    random = np.random.default_rng(seed)
    area, town = random.uniform(30, 200, n), random.choice(["Ayr", "Bath", "Cork", "Derry"], n)
    price = area * np.where(town == "Bath", 3000, 2000) * random.lognormal(0, 0.05, n)
    age = np.where(random.random(n) < 0.1, np.nan, random.integers(100, size=n))
    return pd.DataFrame({"area": area, "town": town, "age": age, "price": price})
