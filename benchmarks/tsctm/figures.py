"""Figure 3 (classification) and Figure 4 (t-SNE)."""

import numpy as np

from benchmarks.tsctm.grid import PLOTTED
from benchmarks.tsctm.tables import COLUMNS

MODELS = {"ProdLDA": "ProdLDA", "fast": "TSCTM"}


def draw_all(results, folder):
    from matplotlib.figure import Figure

    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in [("classification", _classification), ("tsne", _layouts)]:
        figure = Figure(figsize=(10, 3.8), layout="constrained")
        draw(results, figure.subplots(1, 2))
        figure.savefig(folder / f"tsctm-{name}.png", dpi=80, metadata={"Software": None})


def _classification(results, panels):
    for panel, (measure, title) in zip(
        panels, [("accuracy", "Accuracy"), ("f1", "Macro F1")], strict=True
    ):
        for offset, (model, label) in zip([-0.2, 0.2], MODELS.items(), strict=True):
            found = [results(*column, model, False) for column in COLUMNS]
            means = [np.mean([each[measure] for each in seeds] or np.nan) for seeds in found]
            bars = panel.bar(np.arange(len(means)) + offset, means, 0.4, label=label)
            panel.bar_label(bars, fmt="%.2f", fontsize=8)
        names = [f"{name}\nK = {topics}" for name, topics in COLUMNS]
        panel.set_xticks(range(len(names)), names, fontsize=8)
        panel.set(title=title, ylim=(0, 1))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, loc="upper left", ncols=2)


def _layouts(results, panels):
    for panel, (model, label) in zip(panels, MODELS.items(), strict=True):
        for found in results(*PLOTTED, model, True)[:1]:
            texts, views = np.split(np.array(found["points"]), 2)
            colours = [f"C{number % 10}" for number in found["classes"]]
            panel.scatter(*texts.T, s=14, c=colours, marker="^", linewidths=0)
            panel.scatter(*views.T, s=8, c=colours, marker="o", linewidths=0)
        panel.set(title=f"{label}: texts (▲) and views (●)", xticks=[], yticks=[])
