"""Fit one peer on one table and write its test predictions as `automl-elm predict` would.

Run in the peers' environment: `python -m benchmarks.accuracy.peers PEER SECONDS TABLE DATA OUT`.
Prints the clock when fitting ends, so that scoring the test file is not charged to the peer.
"""

import sys
import time
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.tables import TABLES


def flaml(x, y, task, seconds, folder):
    from flaml import AutoML

    model = AutoML()
    metric = "log_loss" if task == "classification" else "rmse"
    model.fit(x, y, task=task, metric=metric, time_budget=seconds, seed=0, verbose=0)
    return model


def autogluon(x, y, task, seconds, folder):
    from autogluon.tabular import TabularPredictor

    kind = task if task == "regression" else "binary" if y.nunique() == 2 else "multiclass"
    metric = "log_loss" if task == "classification" else "rmse"
    model = TabularPredictor(y.name, kind, metric, path=str(folder / "autogluon"), verbosity=0)
    return model.fit(x.join(y), presets="best_quality", dynamic_stacking=False, time_limit=seconds)


def lightgbm(x, y, task, seconds, folder):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if task == "classification" else LGBMRegressor)(verbose=-1).fit(x, y)


def main(peer, seconds, table, data, out):
    source = TABLES[table]
    train, test = (pd.read_csv(f"{data}/{table}-{part}.csv") for part in ("train", "test"))
    y = train.pop(source.target_name)
    test = test[train.columns].copy()
    if peer == "lightgbm":  # the other two take words as they come
        for column in train.select_dtypes("object"):
            train[column] = train[column].astype("category")
            test[column] = test[column].astype(train[column].dtype)
    fit = {"flaml": flaml, "autogluon": autogluon, "lightgbm": lightgbm}[peer]
    model = fit(train, y, source.task, float(seconds), Path(out).parent)
    fitted_at = time.time()
    if source.task == "regression":
        answers = pd.DataFrame({"prediction": model.predict(test)})
    else:
        answers = model.predict_proba(test)
        if not isinstance(answers, pd.DataFrame):
            answers = pd.DataFrame(answers, columns=model.classes_)
        answers.columns = [f"probability_{str(label).strip()}" for label in answers.columns]
    answers.to_csv(out, index=False)
    print(fitted_at)


if __name__ == "__main__":
    main(*sys.argv[1:])
