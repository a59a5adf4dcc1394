"""Draw the paper's Figures 2 to 4."""

from pathlib import Path

from benchmarks.cgnet.protocol import Outcome

_MARKERS = "osD^v<>Px"


def draw(
    path: Path, methods: dict[str, Outcome], counts: dict[str, Outcome], lengths: dict[str, Outcome]
) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 4.4), layout="constrained")
    precision, by_count, by_length = figure.subplots(1, 3)
    for marker, (method, (found, _)) in zip(_MARKERS, methods.items(), strict=True):
        precision.errorbar(range(1, 6), found[:5], found[5:], marker=marker, ms=4, label=method)
    precision.set(title="Figure 2: scisumm2018", xlabel="k", ylabel="P@k", xticks=range(1, 6))
    figure.legend(loc="outside lower left", ncols=5, frameon=False, fontsize="small")
    for axes, sweep, number, label in (
        (by_count, counts, 3, "Concepts"),
        (by_length, lengths, 4, "Words in a phrase"),
    ):
        for name, column, marker in (("Accuracy", 0, "o"), ("F1", 3, "s")):
            values = [each.figures[column] for each in sweep.values()]
            axes.plot(list(sweep), values, marker=marker, label=name)
        axes.set(title=f"Figure {number}: reviewers", xlabel=label, ylim=(0.5, 0.8))
        axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cgnet"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
