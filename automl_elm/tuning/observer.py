"""How a search reports while it runs."""

import logging


class Observer:
    """This one sends everything to the logger `automl_elm`. The command line draws instead."""

    def notify(self, text: str) -> None:
        logging.getLogger("automl_elm").warning(text)

    def begin(self, lines: list[str], seconds: float | None, n_trials: int | None) -> None:
        """What was chosen, and the limits of the search."""
        for line in lines:
            logging.getLogger("automl_elm").info(line)

    def advance(self, n_trials: int, metric: str, best_score: float | None) -> None:
        """After each trial."""
