"""Scores rows with a model file, and needs only onnxruntime and numpy.

Usage: python client.py MODEL.onnx ROWS.csv
"""

import csv
import json
import os
import sys

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is imported

import numpy as np
import onnxruntime

MISSING = (None, "", "NA", "N/A", "null", "?")  # among numbers; among words only None and ""


class Client:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        self.info = json.loads(self.session.get_modelmeta().custom_metadata_map["automl_elm"])

    def predict(self, rows):
        """A dict of results for each dict of column names and values."""
        feeds = {}
        for column in self.info["schema"]["columns"]:
            cells = [row[column["name"]] for row in rows]
            if column["kind"] == "number":
                values = np.array([np.nan if cell in MISSING else float(cell) for cell in cells])
            else:
                values = np.array(["" if cell is None else str(cell) for cell in cells], object)
            feeds[column["input"]] = values
        names = [output.name for output in self.session.get_outputs()]
        results = dict(zip(names, self.session.run(names, feeds), strict=True))
        if self.info["classes"]:
            labels = [f"probability_{label}" for label in self.info["classes"]]
            results.update(zip(labels, results.pop("probabilities").T, strict=True))
        return [{name: v.item(i) for name, v in results.items()} for i in range(len(rows))]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with open(sys.argv[2], newline="", encoding="utf-8-sig") as file:  # noqa: PTH123
        for result in Client(sys.argv[1]).predict(list(csv.DictReader(file))):
            print(json.dumps(result))
