"""The published figures, under their own protocol: `python -m benchmarks.algorithms.survey_gaps`.

They are the best cross-validated score over a grid, which flatters, and may pit classes one against
one. This repeats that for each figure that the nested score misses by more than three points.
"""

import warnings

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.algorithms.common import Results
from benchmarks.algorithms.survey import load, model_and_grid, nested

# Accuracy from the LightTwinSVM README and LIBTwinSVM's benchmarks; AUC from Kumari and Tanveer.
PUBLISHED = {
    ("TWSVM", "accuracy"): {"haberman": 76.12, "sonar": 84.62, "australian": 87.25, "pima": 78.91},
    ("SVM", "accuracy"): {"haberman": 76.80, "sonar": 64.42, "australian": 86.81, "pima": 78.26},
    ("TWSVM linear", "accuracy"): {
        **{"bupa": 69.86, "vowel": 75.96, "vehicle": 81.79},
        **{"australian": 87.54, "ionosphere": 90.02},
    },
    ("LSTSVM linear", "accuracy"): {
        **{"bupa": 70.43, "vowel": 76.67, "vehicle": 81.44},
        **{"australian": 87.39, "ionosphere": 89.70},
    },
    ("TWSVM", "auc"): {"wisconsin": 95.98, "haberman": 65.16, "ionosphere": 97.83, "pima": 73.65},
}


def wide_grid(name, grid):
    if name == "SVM":
        return {"gamma": [0.003, 0.01, 0.03, 0.1, 0.3, 1], "C": [0.3, 1, 3, 10, 30, 100]}
    if name.endswith("linear"):
        return grid | {
            "push": [1 / 16, 1 / 4, 1, 4, 16],
            "C": [0.01, 100],
            "balance": [False, True],
        }
    return grid | {"scale": [0.25, 0.5, 1, 2], "C": [0.1, 1, 10, 100], "push": [0.25, 1, 4]}


def best_of_grid(name, table, measure):
    x, y = load(table)
    model, grid = model_and_grid(name, x.shape[1])
    if y.max() > 1:
        grid = {f"estimator__{key}": values for key, values in grid.items()}
        model = OneVsOneClassifier(model)
    else:
        grid = wide_grid(name, grid)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(model, grid, scoring=measure.replace("auc", "roc_auc"), cv=folds)
    return round(100 * search.fit(StandardScaler().fit_transform(x), y).best_score_, 1)


def other_rules(name, table):
    """Nested scores with the same planes, where another rule picks the class."""
    x, y = load(table)
    changes = {"rule=value": {"rule": "value"}, "calibrated": {"calibrate": True}}
    scores = {}
    for title, params in changes.items():
        model, grid = model_and_grid(name, x.shape[1])
        scores[title] = nested(model.set_params(**params), grid, x, y)["accuracy"]
    return scores


def main():
    survey, results = Results("survey"), Results("survey-gaps")
    for (name, measure), figures in PUBLISHED.items():
        for table, published in figures.items():
            key, ours = f"{name}/{table}/{measure}", survey[f"{name}/{table}"][measure]
            if ours < published - 3 and key not in results:
                best = best_of_grid(name, table, measure)
                entry = {"published": published, "nested": ours, "best_of_grid": best}
                results.record(key, entry)
            if key in results and results[key]["best_of_grid"] < published - 3:
                results.record(key, results[key] | other_rules(name, table))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
