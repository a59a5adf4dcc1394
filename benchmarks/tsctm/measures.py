"""What the paper's tables and figures measure of one fit. Only these functions see the labels."""

import numpy as np
from scipy.stats import binomtest

from gistmap import metrics
from gistmap.numerics import unit_rows

TOP_WORDS = 15
SVM_TRAIN, SVM_TEST = 3000, 2000
PLOTTED = 400


def quality(corpus, fit):
    """Tables 2, 3, 4 and 6. Coherence is measured later, from the topics."""
    words = corpus.vocabulary.entries
    topics = [[words[i] for i in row] for row in np.argsort(-fit.beta)[:, :TOP_WORDS]]
    return {
        "tu": metrics.topic_uniqueness(topics),
        "purity": metrics.purity(corpus.labels, fit.theta.argmax(axis=1)),
        "nmi": metrics.nmi(corpus.labels, fit.theta.argmax(axis=1)),
        "topics": [" ".join(topic) for topic in topics],
    }


def classification(corpus, fit):
    """Figure 3: an SVM on the topic distributions, with one split for every model."""
    from sklearn.metrics import f1_score
    from sklearn.svm import SVC

    order = np.random.default_rng(0).permutation(len(corpus.labels))
    train, test = order[:SVM_TRAIN], order[-SVM_TEST:]
    said = SVC().fit(fit.theta[train], corpus.labels[train]).predict(fit.theta[test])
    right = said == corpus.labels[test]
    return {
        "accuracy": right.mean(),
        "f1": f1_score(corpus.labels[test], said, average="macro"),
        "right": "".join(map(str, right.astype(int))),
    }


def mcnemar(ours, theirs):
    """The exact two-sided p-value, over the test texts that only one classifier got right."""
    wins = [a > b for a, b in zip(ours["right"], theirs["right"], strict=True) if a != b]
    return binomtest(sum(wins), len(wins)).pvalue if wins else 1.0


def view_similarity(corpus, fit, views):
    """Table 5, over the views that the preprocessing would keep."""
    cosines = [
        (unit_rows(fit.theta) * unit_rows(theta)).sum(axis=1)[_readable(corpus, view)]
        for view, theta in zip(views, fit.views, strict=True)
    ]
    return {"cosine": np.concatenate(cosines).mean()}


def layout(corpus, fit, views):
    """Figure 4: t-SNE of some texts, then of their last views."""
    from sklearn.manifold import TSNE

    rows = np.random.default_rng(0).permutation(_readable(corpus, views[-1]))[:PLOTTED]
    points = TSNE(random_state=0).fit_transform(np.vstack([fit.theta[rows], fit.views[-1][rows]]))
    classes = np.unique(corpus.labels, return_inverse=True)[1][rows]
    return {"points": points.astype(float).round(2), "classes": classes}


def _readable(corpus, view):
    return np.flatnonzero(corpus.vocabulary.counts(view)[corpus.kept].sum(axis=1))
