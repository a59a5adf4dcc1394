from dataclasses import replace

import numpy as np
import pytest

from gistmap.encoders import OWN_ENCODER, Resources
from gistmap.numerics import serial_blas, unit_rows
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.scorer import NetworkScorer, Pretrained, Space, network_from

RANDOM = np.random.default_rng(0)
CODES = RANDOM.choice(11, 3300, p=[0.3] + [0.07] * 10)
NOISE = 0.36 * RANDOM.standard_normal((len(CODES), 32))
VECTORS = unit_rows((np.eye(32)[CODES] + NOISE).astype(np.float32))


@pytest.fixture(scope="module")
def learned():
    space = Space(Pretrained(OWN_ENCODER, None, Resources()), np.zeros(32, np.float32))
    network, codes = (
        NetworkScorer(space, network_from(VECTORS[:11]), VECTORS[:11], 1),
        np.arange(11),
    )
    untaught = CodeScorer.untaught(network, "en", codes, 0 * VECTORS[:11], codes < 0)
    given = np.eye(12, dtype=bool)[CODES[:300]]
    with serial_blas():
        return untaught.learn([""] * 300, VECTORS[:300], np.arange(300), given, 0)


def test_a_common_code_doesnt_take_the_rare_ones_close_calls(learned):
    weighted, plain = (
        np.mean(each.scores([""] * 3000, VECTORS[300:]).logits.argmax(axis=1) == 0)
        for each in (learned[0], replace(learned[0], weights=np.ones(11)))
    )
    assert abs(weighted - 0.3) < 0.025 < plain - 0.3


def test_probabilities_are_calibrated_for_new_rows_and_for_coded_ones(learned):
    scorer, _, held_out = learned
    found = scorer.scores([""] * 3000, VECTORS[300:]).probabilities.toarray()
    truth = np.eye(11)[CODES[300:]]
    for low, high in (0, 0.1), (0.1, 0.4), (0.4, 0.7), (0.7, 1):
        within = (found > low) & (found <= high)
        assert found[within].mean() == pytest.approx(truth[within].mean(), abs=0.07)
    own = held_out.probabilities.toarray()[np.arange(300), CODES[:300]]
    assert own.mean() == pytest.approx(found[truth > 0].mean(), abs=0.04)
