"""What each addition earns: `python -m benchmarks.accuracy.ablation`.

The default space less one thing, at `--time 5`, on the development suite.
"""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

import yaml

from automl_elm.search.space.loading import load_space
from benchmarks.accuracy import report, runs
from benchmarks.accuracy.tables import SUITES
from benchmarks.measure import save, saved

TABLES = list(SUITES["development"])


def space_without(models=(), **fixed):
    """The default space less some models, and with some choices fixed wherever they occur."""
    entries = json.loads(json.dumps(asdict(load_space("default"))["entries"], default=dict))
    for entry in entries.values():
        del entry["may_screen"]
        entry["params"] |= {name: fixed[name] for name in fixed.keys() & entry["params"].keys()}
    only = [name for name in entries if name not in models]
    return {"include": ["default"], "models": entries, "only": only}


VARIANTS = {
    "nothing": (space_without(), []),
    "learned metric": (space_without(["learned-kernel", "logistic-kernel"]), []),
    "steps and level means": (space_without(steps=0, level_means=False), []),
    "grown ELM": (space_without(["grown"]), []),
    "logistic entries": (space_without(["logistic", "logistic-kernel"]), []),
    "other encodings and targets": (space_without(encoding="z", target="none"), []),
    "blend": (space_without(), ["--no-blend"]),
}


def main():
    runs.prepare(TABLES)
    results = saved("ablation")
    for variant, (space, options) in VARIANTS.items():
        for table in TABLES:
            if variant not in results.setdefault(table, {}):
                with tempfile.TemporaryDirectory() as folder:
                    file = Path(folder) / "space.yaml"
                    file.write_text(yaml.safe_dump(space))
                    loss = runs.run("elm-5", table, ["--space", file, *options])["loss"]
                results[table][variant] = {"loss": loss}
                save("ablation", results, show=False)
    ratios = {variant: report.ratios(results, variant, "nothing") for variant in VARIANTS}
    rows = [[k, f"{geometric_mean(v):.3f}", f"{max(v):.2f}"] for k, v in ratios.items()]
    print(report.markdown(["Without", "Loss ratio", "Worst table"], rows[1:]))


if __name__ == "__main__":
    main()
