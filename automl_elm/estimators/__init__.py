"""Scikit-learn estimators over the table of solvers in `automl_elm.elm`."""
