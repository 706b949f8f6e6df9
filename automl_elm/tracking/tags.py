"""The names in MLflow's records that we read back: tags, aliases and the model's file."""

PARENT = "mlflow.parentRunId"
SEARCH = "automl_elm.search"  # on a parent run: the id that a resumed search finds it by
TRIAL = "automl_elm.trial"  # on a child run: its number
STATE = "automl_elm.state"  # on a child run: tells a pruned trial from a stopped one
GRAPH = "graph_sha256"  # on a version: the ONNX file without its metadata
SOURCE_RUN = "source_run_id"  # on a version whose run is on another server
BEATS_CONSTANT = "beats_constant"  # on a version: "true" or "false"
FORMER_CHAMPIONS = "automl_elm_former_champions"  # on a model: versions, the latest last
OLD_FORMER_CHAMPIONS = "automl_elm.former_champions"  # only read: Unity Catalog refuses dots

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_FILE = "model.onnx"  # in the folder of a version
