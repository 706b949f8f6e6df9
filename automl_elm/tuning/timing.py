"""The time that is kept back from the search for the steps after it."""

from automl_elm.search.trial import Context


def importance_seconds(seconds: float) -> float:
    return min(1.0, 0.008 * seconds)


def finishing_seconds(context: Context, seconds: float, n_test_rows: int) -> float:
    """For the corrected score, the export and its check, the report, registration and exit."""
    problem = context.problem
    predictions = len(context.plan.scored) * max(1, problem.n_classes)
    width = sum(block.shape[1] for block in problem.blocks.values())
    file_megabytes = min(2e-5 * len(problem) * width, 5 * seconds)  # kernels keep their rows
    growing = 1e-6 * predictions + 2e-4 * width + 0.03 * file_megabytes + 5e-5 * n_test_rows
    return 0.35 + 0.01 * min(seconds, 100) + importance_seconds(seconds) + growing
