"""Moved to `table.columns.number.percent`."""

from automl_elm.table.columns.number.percent import scale_of, scaled

__all__ = ["scale_of", "scaled"]
