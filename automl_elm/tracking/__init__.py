"""MLflow: the record of every search, and the registry of models."""
