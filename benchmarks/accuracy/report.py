"""A suite's results as Markdown tables, and as a plot of loss against time."""

from statistics import geometric_mean, median

CONTENDERS = {
    "elm-5": "`--time 5`",
    "elm-10": "`--time 10`",
    "lightgbm": "LightGBM",
    "flaml-60": "FLAML 60 s",
    "autogluon-60": "AutoGluon 60 s",
}
OURS = [name for name in CONTENDERS if name.startswith("elm")]
PEERS = [name for name in CONTENDERS if name not in OURS]


def ratios(results, contender, peer):
    both = (runs for runs in results.values() if contender in runs and peer in runs)
    return [runs[contender]["loss"] / runs[peer]["loss"] for runs in both]


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def table(results):
    return "\n\n".join([_losses(results), _comparisons(results), _costs(results)])


def _losses(results):
    def cell(runs, name):
        if name not in runs:
            return ""
        loss = runs[name]["loss"]
        text = f"{loss:,.0f}" if loss >= 1000 else f"{loss:.4g}"
        return f"**{text}**" if loss == min(run["loss"] for run in runs.values()) else text

    rows = [[name, *(cell(runs, each) for each in CONTENDERS)] for name, runs in results.items()]
    return markdown(["Table", *CONTENDERS.values()], rows)


def _comparisons(results):
    rows = [
        [
            CONTENDERS[ours],
            CONTENDERS[peer],
            f"{geometric_mean(each):.3f}",
            f"{sum(ratio < 1 for ratio in each)} of {len(each)}",
            f"{max(each):.2f}",
        ]
        for ours in OURS
        for peer in PEERS
        if (each := ratios(results, ours, peer))
    ]
    return markdown(["Ours", "Peer", "Loss ratio", "Tables won", "Worst"], rows)


def _costs(results):
    rows = []
    for name, label in CONTENDERS.items():
        if runs := [runs[name] for runs in results.values() if name in runs]:
            seconds = [run["seconds"] for run in runs]
            row = [label, f"{median(seconds):.1f}", f"{max(seconds):.1f}"]
            row.append(f"{max(run['megabytes'] for run in runs):,}")
            rows.append(row + (_of_the_product(runs) if name in OURS else [""] * 3))
    header = ["", "Median s", "Longest s", "Most MB", "Test / reported", "Median file MB"]
    return markdown([*header, "Bounds hold"], rows)


def _of_the_product(runs):
    coverages = [run["coverage"] for run in runs if "coverage" in run]
    return [
        f"{geometric_mean(run['loss'] / run['reported'] for run in runs):.3f}",
        f"{median(run['file_kilobytes'] for run in runs) / 1000:.1f}",
        f"{min(coverages):.1%} to {max(coverages):.1%}" if coverages else "",
    ]


def plot(results, path):
    import matplotlib.pyplot as plt

    points = {
        name: (
            median(runs[name]["seconds"] for runs in results.values() if name in runs),
            geometric_mean(each),
        )
        for name in CONTENDERS
        if (each := ratios(results, name, "flaml-60"))
    }
    plt.rcParams.update({"svg.hashsalt": "", "svg.fonttype": "none", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    if ours := [points[name] for name in OURS if name in points]:
        axes.plot(*zip(*ours, strict=True), "o-", color="#0b62c4", label="automl-elm")
        axes.legend(frameon=False, loc="lower left")
    for name, point in points.items():
        if name in PEERS:
            axes.plot(*point, "s", color="#555555")
        place = {"xytext": (8, 0), "va": "center"} if name in PEERS else {"xytext": (-16, 8)}
        axes.annotate(CONTENDERS[name].strip("`"), point, textcoords="offset points", **place)
    ticks = [1, 2, 5, 10, 20, 60]
    axes.set(xscale="log", xlim=(0.7, 220), xlabel="Median seconds for the whole command")
    axes.set_xticks(ticks, ticks)
    axes.set_ylabel(f"Test loss over FLAML's, {len(results)} tables")
    axes.margins(y=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
