import numpy as np
import pytest

from gistmap import InputError, metrics

# The worked example of Manning, Raghavan and Schütze, Introduction to Information Retrieval, 16.3.
CLASSES = list("xxxxxo" + "xooood" + "xxddd")
TOPICS = [0] * 6 + [1] * 6 + [2] * 5


def test_the_textbook_example():
    assert metrics.purity(CLASSES, TOPICS) == 12 / 17
    assert metrics.nmi(CLASSES, TOPICS) == pytest.approx(0.36, abs=0.005)


def test_accuracy_gives_a_class_to_one_topic_only():
    assert metrics.purity("aaaabb", [0, 0, 1, 1, 2, 2]) == 1
    assert metrics.accuracy("aaaabb", [0, 0, 1, 1, 2, 2]) == 4 / 6
    # Taking the largest cell first would give 3.
    assert metrics.accuracy("aaaaabb", [0, 0, 0, 1, 1, 0, 0]) == 4 / 7


def test_missing_labels_form_one_group():
    assert metrics.accuracy([None, None, "a"], np.array([np.nan, np.nan, 1])) == 1


def test_decisions():
    found = metrics.precision_recall_f1([1, 1, 1, 1, 0], np.array([1, 0, 0, 0, 1], bool))
    assert (found.precision, found.recall, found.f1) == (1 / 2, 1 / 4, 1 / 3)
    assert metrics.precision_recall_f1([0], [0]) == (0, 0, 0)
    with pytest.raises(InputError, match="threshold"):
        metrics.precision_recall_f1([1, 0], [0.7, 0])


@pytest.mark.parametrize(
    "measure", [metrics.purity, metrics.nmi, metrics.accuracy, metrics.precision_recall_f1]
)
@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [([1], [1, 0], "1 true labels and 2"), ([], [], "at least one"), ([1, 0], np.eye(2), "argmax")],
)
def test_bad_input(measure, truth, predicted, message):
    with pytest.raises(InputError, match=message):
        measure(truth, predicted)
