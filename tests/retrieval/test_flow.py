import numpy as np
import pytest
from scipy import sparse

from gistmap import Matcher
from gistmap.papers.cgnet.simplex import exact_flow
from gistmap.retrieval.flow import as_edges, greedy_flow
from gistmap.retrieval.lexical import IndexedCorpus
from gistmap.retrieval.postings import Postings
from gistmap.retrieval.query import prepare
from gistmap.text.words import analyzer


def greedy(values, capacities):
    """`values` is sources × terms, and `capacities` is documents × terms."""
    sources, targets = np.nonzero(values)
    order = np.lexsort((-values[sources, targets], sources))
    sources, targets = sources[order], targets[order]
    edges = as_edges(0 * sources, sources, targets, values[sources, targets], 1)
    columns = sparse.csc_array(capacities.astype(np.float32))
    postings = Postings(columns.indptr.astype(np.int64), columns.indices, columns.data)
    first = np.zeros(1, int)
    return greedy_flow(edges, postings, first, first, first + len(capacities))


def optimum(values, capacities):
    return np.array(
        [(exact_flow(values, np.ones(len(values)), c) * values).sum() for c in capacities]
    )


def test_on_real_texts_the_kernel_is_within_a_hundredth_of_the_optimum(
    texts, articles, monkeypatch
):
    # So small a corpus relates few terms, and only related terms compete for a capacity.
    monkeypatch.setattr("gistmap.retrieval.lsa._LEAST_COSINE", 0.3)
    index = Matcher(encoder="none").fit([*(each.text for each in articles), *texts]).index_.lexical
    edges = prepare(
        [" ".join(texts[at : at + 15]) for at in range(0, 450, 15)],
        IndexedCorpus(None, index, analyzer("en"), {}),
    ).edges
    assert (edges.leaders >= 0).any(), "no two terms compete, so any order would be exact"
    starts, units, amounts = index.documents
    capacities = sparse.csc_array((amounts, units, starts))[: len(articles)].toarray()
    ratios = []
    for text, own in enumerate(map(slice, edges.firsts, edges.firsts[1:])):
        sources = np.unique(edges.sources[own], return_inverse=True)[1]
        terms, targets = np.unique(edges.targets[own], return_inverse=True)
        values = sparse.coo_array((edges.values[own], (sources, targets))).toarray()
        best = optimum(values, capacities[:, terms])
        problem = np.array([text]), np.array([0]), np.array([len(articles)])
        ratios.extend(
            greedy_flow(edges, index.documents, *problem).by_unit[best > 0] / best[best > 0]
        )
    assert max(ratios) <= 1 + 1e-6
    assert np.mean(ratios) > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_crowded_problems_stay_feasible(seed):
    random = np.random.default_rng(seed)
    values = random.random((12, 20)) * (random.random((12, 20)) < 0.3)
    capacities = random.random((10, 20)) * (random.random((10, 20)) < 0.6)
    earnings, best = greedy(values, capacities), optimum(values, capacities)
    assert (earnings.by_unit <= best + 1e-6).all()
    assert (earnings.by_unit > 0.5 * best).all()
    assert earnings.by_edge.sum() == pytest.approx(earnings.by_unit.sum())


def test_two_sources_share_one_capacity():
    values, capacities = np.array([[0.6], [0.4]]), np.array([[0.5]])
    assert greedy(values, capacities).by_unit.tolist() == pytest.approx([0.3])
    assert exact_flow(values, np.ones(2), capacities[0]).tolist() == [[0.5], [0]]
