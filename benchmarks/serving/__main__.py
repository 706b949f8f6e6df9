"""The server's figures: python -m benchmarks.serving [speed|promotions|conformance]...

`speed` needs the program wrk, and `conformance` the extra `benchmarks`.
"""

import json
import sys
import tempfile
from contextlib import chdir

from benchmarks.measure import RESULTS
from benchmarks.serving.conformance import conformance
from benchmarks.serving.promotions import promotions
from benchmarks.serving.speed import speed

PARTS = {"speed": speed, "promotions": promotions, "conformance": conformance}

for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        result = json.dumps(PARTS[name](), indent=2)
    print(result)
    (RESULTS / f"serving-{name}.json").write_text(result + "\n")
