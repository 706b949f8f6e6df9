"""Free text: cells of several words, most of which are not repeated as a whole."""

import numpy as np

from automl_elm.errors import Notify
from automl_elm.table.column_type import Candidate, Typed, WordType
from automl_elm.table.schema import Column


class Text(WordType):
    encoding = "text"
    rank = 40

    def guess(self, candidate: Candidate, notify: Notify) -> Typed | None:
        if candidate.is_forced or _is_free_text(candidate):
            return self.typed(candidate.cells, Column(candidate.name, candidate.name, self.name))
        return None

    def level_of(self, column: Column, text: str) -> str:
        return text  # the graph splits it into words


def _is_free_text(candidate: Candidate) -> bool:
    if not candidate.sample or np.mean([len(text.split()) for text in candidate.sample]) < 2.5:
        return False
    filled = candidate.cells.filter(candidate.cells != "")
    distinct = filled.n_unique()
    return distinct > 32 and distinct > 0.2 * len(filled)


TYPE = Text()
