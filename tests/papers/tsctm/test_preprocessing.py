from collections import Counter

import numpy as np

from gistmap.papers.tsctm.scorer import Vocabulary
from gistmap.papers.tsctm.training import Pairs, read_metadata, shared_tags


def test_frequent_words_are_kept_in_their_commonest_spelling():
    texts = ["The Parcels will be late 2024", "parcel's willing, WILLING", "rare word"]
    vocabulary = Vocabulary.learn(texts, np.array([5, 3, 4]), "en")
    assert vocabulary.entries == ["late", "parcels", "willing"]
    new = ["I will parcel the parcels, late", "late", "rare word"]
    assert vocabulary.counts(new).toarray().tolist() == [[1, 2, 0], [0, 0, 0], [0, 0, 0]]
    assert vocabulary.counts(new, any_length=True).sum() == 4
    assert vocabulary.cleaned(new) == ["parcel parcels late", "", ""]


def test_a_partner_is_any_other_text_with_a_shared_value():
    cells = ["ann", ["ann", "bo"], "ann ", "bo", float("nan"), None, "cy", "ann"]
    tags = shared_tags(read_metadata(cells, 8), np.array([0, 1, 2, 3, 4, 5, 6, -1]), 7)
    batch = np.tile(np.arange(7), 400)
    texts, views, partners = np.split(Pairs(7, 1, tags).rows(batch, np.random.default_rng(0)), 3)
    assert (texts == batch).all() and (views == batch + 7).all()
    drawn = [Counter(partners[batch == text].tolist()) for text in range(7)]
    assert list(map(sorted, drawn)) == [[1, 2], [0, 2, 3], [0, 1], [1], [4], [5], [6]]
    assert 160 < drawn[0][1] < 240


def test_a_japanese_compound_counts_as_its_pieces_where_only_those_are_known():
    entries = ["再設定", "設定"]
    assert Vocabulary(entries, "ja").counts(["パスワード再設定"]).toarray().tolist() == [[1, 0]]
    assert Vocabulary(entries[1:], "ja").counts(["パスワード再設定"]).toarray().tolist() == [[1]]
