"""The MLflow tags that we read back."""

PARENT = "mlflow.parentRunId"
SEARCH = "automl_elm.search"  # on a parent run: the id that a resumed search finds it by
TRIAL = "automl_elm.trial"  # on a child run: its number
STATE = "automl_elm.state"  # on a child run: tells a pruned trial from a stopped one
GRAPH = "graph_sha256"  # on a version: the ONNX file without its metadata
FORMER_CHAMPIONS = "automl_elm.former_champions"  # on a model: versions, the latest last
