import numpy as np

from gistmap.numerics import serial_blas, unit_rows
from gistmap.topics.coding.coder import CodedTexts, learn


def test_a_common_code_doesnt_take_the_rare_ones_close_calls():
    random = np.random.default_rng(0)
    codes = random.choice(11, 3300, p=[0.3] + [0.07] * 10)
    noise = 0.36 * random.standard_normal((len(codes), 32))
    vectors = unit_rows((np.eye(32)[codes] + noise).astype(np.float32))
    texts = [""] * len(codes)
    coded = CodedTexts(texts[:300], vectors[:300], np.arange(300), [(c,) for c in codes[:300]])
    with serial_blas():
        coder, _ = learn(coded, np.zeros((11, 32), np.float32), np.zeros(11, bool), None, 0)
        scores = coder.scores(texts[300:], vectors[300:])
    weighted, plain = (np.mean(each.argmax(1) == 0) for each in (scores, scores / coder.weights))
    assert abs(weighted - 0.3) < 0.025 < plain - 0.3
