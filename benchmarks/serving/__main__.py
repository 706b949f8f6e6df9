"""The server's figures: python -m benchmarks.serving [speed|promotions|conformance]...

`speed` needs the program wrk, and `conformance` the extra `benchmarks`.
"""

import signal
import sys
import tempfile
from contextlib import chdir

from benchmarks.measure import save
from benchmarks.serving.conformance import conformance
from benchmarks.serving.promotions import promotions
from benchmarks.serving.speed import speed

PARTS = {"speed": speed, "promotions": promotions, "conformance": conformance}

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers end with us
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save(f"serving-{name}", PARTS[name]())
