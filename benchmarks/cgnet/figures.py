"""Draw the paper's Figures 2 to 4, as files beside the saved results."""

from benchmarks.cgnet.protocol import Outcome
from benchmarks.common import RESULTS

_MARKERS = "osD^v<>Px*"


def precision_at_k(methods: dict[str, Outcome]) -> None:
    axes = _axes()
    for marker, (method, (found, _)) in zip(_MARKERS, methods.items(), strict=False):
        axes.errorbar(range(1, 6), found[:5], found[5:], marker=marker, ms=4, label=method)
    axes.set(xlabel="k", ylabel="P@k", xticks=range(1, 6))
    _save(axes, "figure-2")


def sweep(name: str, label: str, outcomes: dict[str, Outcome | None]) -> None:
    axes, found = _axes(), {value: each for value, each in outcomes.items() if each}
    for measure, column, marker in (("Accuracy", 0, "o"), ("F1", 3, "s")):
        values = [each.figures[column] for each in found.values()]
        axes.plot(list(found), values, marker=marker, label=measure)
    axes.set(xlabel=label)
    _save(axes, name)


def _axes():
    from matplotlib.figure import Figure

    return Figure(figsize=(7, 4), layout="constrained").subplots()


def _save(axes, name: str) -> None:
    axes.figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    axes.figure.savefig(path := RESULTS / f"cgnet-{name}.svg")
    print(f"Wrote {path}\n")
