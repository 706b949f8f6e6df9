"""The program of a worker process: answer the coordinator's calls until it goes away."""

import contextlib
import os
import pickle
import sys

import numpy as np

import automl_elm.search.trial  # noqa: F401  (loaded while the coordinator reads the table)


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not join an answer
    context = None
    np.seterr(all="ignore")  # a trial's scores are checked to be finite instead
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            shared, function, arguments = pickle.load(sys.stdin.buffer)
            context = shared or context
            pickle.dump(function(context, *arguments), answers, 5)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    serve()
