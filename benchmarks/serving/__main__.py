"""The server's figures: python -m benchmarks.serving [speed|promotions|conformance]...

`speed` needs the program wrk, and `conformance` the extra `benchmarks`.
"""

import sys
import tempfile
from contextlib import chdir

from benchmarks.measure import save
from benchmarks.serving.conformance import conformance
from benchmarks.serving.promotions import promotions
from benchmarks.serving.speed import speed

PARTS = {"speed": speed, "promotions": promotions, "conformance": conformance}

for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save(f"serving-{name}", PARTS[name]())
