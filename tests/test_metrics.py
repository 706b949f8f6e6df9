import numpy as np
import pytest
from sklearn import metrics as oracle

from automl_elm.errors import InputError
from automl_elm.metrics import METRICS, Answers, choose_metric

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.uniform(0.1, 3, 300)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_are_scikit_learns(n_classes):
    counts = RANDOM.integers(1, 5, (300, n_classes))  # few values, so that there are ties
    p, truth = counts / counts.sum(axis=1, keepdims=True), RANDOM.integers(n_classes, size=300)
    chosen, is_binary, weighed = p.argmax(axis=1), n_classes == 2, {"sample_weight": WEIGHTS}
    wanted = {
        "log_loss": oracle.log_loss(truth, p, **weighed),
        "accuracy": oracle.accuracy_score(truth, chosen, **weighed),
        "balanced_accuracy": oracle.balanced_accuracy_score(truth, chosen, **weighed),
        "f1": oracle.f1_score(truth, chosen, average="binary" if is_binary else "macro", **weighed),
        "roc_auc": oracle.roc_auc_score(
            truth, p[:, 1] if is_binary else p, multi_class="ovr", **weighed
        ),
    }
    answers = Answers(truth, chosen, WEIGHTS, p, 1 if is_binary else None)
    assert {name: METRICS[name].score(answers) for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_number_metrics_are_scikit_learns_at_any_magnitude(unit):
    truth, predicted = RANDOM.standard_normal((2, 300))
    wanted = {
        "rmse": unit * oracle.root_mean_squared_error(truth, predicted, sample_weight=WEIGHTS),
        "mae": unit * oracle.mean_absolute_error(truth, predicted, sample_weight=WEIGHTS),
        "r2": oracle.r2_score(truth, predicted, sample_weight=WEIGHTS),
    }
    answers = Answers(truth * unit, predicted * unit, WEIGHTS, np.empty((300, 0)))
    got = {name: METRICS[name].score(answers) for name in wanted}
    assert got == pytest.approx(wanted, rel=1e-9, abs=0)


def test_a_metric_of_the_other_task_is_refused():
    with pytest.raises(InputError, match="not a metric for regression"):
        choose_metric("accuracy", "regression")


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("log_loss", -0.75 * np.log(0.75) - 0.25 * np.log(0.25)),
        ("accuracy", 0.75),
        ("balanced_accuracy", 0.5),
        ("f1", 0.4),
        ("roc_auc", 0.5),
        ("rmse", np.sqrt(0.75 * 0.25)),
        ("mae", 0.25),
        ("r2", 0),
    ],
)
def test_the_score_of_the_best_constant(name, score):
    truth = np.array([0, 1, 1])
    answers = Answers(truth, truth, np.array([6.0, 1, 1]), np.eye(2)[truth], positive=1)
    assert METRICS[name].constant_score(answers) == pytest.approx(score)


@pytest.mark.parametrize("given", [oracle.mean_absolute_error, ["mae"], 3])
def test_what_is_no_name_is_refused_as_a_metric(given):
    with pytest.raises(InputError, match=r"metric takes the name of a metric.*'rmse', 'mae'"):
        choose_metric(given, "regression")


@pytest.mark.parametrize(("truth", "weights"), [([1, 1, 1], [1, 1, 1]), ([0, 1, 1], [0, 1, 1])])
def test_rows_of_one_class_have_no_roc_auc(truth, weights):
    truth, probabilities = np.array(truth), np.array([[0.1, 0.9], [0.6, 0.4], [0.8, 0.2]])
    answers, notices = Answers(truth, truth, np.array(weights, float), probabilities, 1), []
    assert np.isnan(METRICS["roc_auc"].score(answers))
    assert np.isnan(METRICS["roc_auc"].reported(answers, notices.append))
    assert notices == ["roc_auc has no value here: all rows are of one class."]
