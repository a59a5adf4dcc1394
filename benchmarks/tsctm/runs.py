"""Fit one model on one set."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

import gistmap
from benchmarks.common import run_process

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Fit(NamedTuple):
    """β, the kept rows' topic distributions, and those of each of their views."""

    beta: np.ndarray
    theta: np.ndarray
    views: list[np.ndarray]


def fit_ours(corpus, views, **settings):
    model = gistmap.TSCTM(language="en", **settings).fit(corpus.texts, views=views or None)
    assert model.vocabulary_ == corpus.vocabulary.entries
    theta, *of_views = (model.transform(texts)[corpus.kept] for texts in [corpus.texts, *views])
    return Fit(model.topic_word_, theta, of_views)


def fit_peer(python, corpus, views, **settings):
    """topmost's fit and its cost. As in the paper, a baseline takes the views as further texts."""
    of_views = [corpus.vocabulary.counts(view, any_length=True)[corpus.kept] for view in views]
    with tempfile.TemporaryDirectory() as scratch:
        sparse.save_npz(Path(scratch, "counts.npz"), sparse.vstack([corpus.counts, *of_views]))
        script = Path(__file__).with_name("peer.py")
        run = run_process([python, "-P", script, scratch, json.dumps(settings)], ONE_THREAD)
        with np.load(Path(scratch, "result.npz")) as result:
            theta, *of_views = np.split(result["theta"], 1 + len(views))
            return Fit(result["beta"], theta, of_views), cost_of(run)


def cost_of(run):
    """The process prints its fit's wall and CPU seconds last."""
    seconds, cpu = json.loads(run.output.splitlines()[-1])
    return {"seconds": seconds, "cpu": cpu, "process_cpu": run.cpu_seconds, "mb": run.megabytes}
