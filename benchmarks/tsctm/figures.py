"""Figure 3 (classification) and Figure 4 (t-SNE)."""

import numpy as np

from benchmarks.tsctm.grid import COLUMNS, PLOTTED, RIVALS

MODELS = [*RIVALS, "TSCTM"]


def draw_all(results, folder):
    from matplotlib.figure import Figure

    folder.mkdir(parents=True, exist_ok=True)
    for name, draw, panels in [("classification", _classification, 2), ("tsne", _layouts, 3)]:
        figure = Figure(figsize=(10, 3.8), layout="constrained")
        draw(results, figure.subplots(1, panels))
        figure.savefig(folder / f"tsctm-{name}.png", dpi=80, metadata={"Software": None})


def _classification(results, panels):
    for panel, (measure, title) in zip(
        panels, [("accuracy", "Accuracy"), ("f1", "Macro F1")], strict=True
    ):
        for offset, model in zip([-0.3, 0, 0.3], MODELS, strict=True):
            found = [results(*column, model, False) for column in COLUMNS]
            means = [np.mean([each[measure] for each in seeds] or np.nan) for seeds in found]
            bars = panel.bar(np.arange(len(means)) + offset, means, 0.3, label=model)
            panel.bar_label(bars, fmt="%.2f", fontsize=6)
        names = [f"{name}\nK = {topics}" for name, topics in COLUMNS]
        panel.set_xticks(range(len(names)), names, fontsize=8)
        panel.set(title=title, ylim=(0, 1))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, loc="upper left", ncols=3)


def _layouts(results, panels):
    for panel, model in zip(panels, MODELS, strict=True):
        for found in results(*PLOTTED, model, True)[:1]:
            texts, views = np.split(np.array(found["points"]), 2)
            colours = [f"C{number % 10}" for number in found["classes"]]
            panel.scatter(*texts.T, s=14, c=colours, marker="^", linewidths=0)
            panel.scatter(*views.T, s=8, c=colours, marker="o", linewidths=0)
        panel.set(title=f"{model}: texts (▲) and views (●)", xticks=[], yticks=[])
