"""Fit an encoder's weights that judge whether a text is answered, and add them to calibration.json.

It also saves, for each help centre, the weights fitted without it, which benchmarks/gaps.py uses.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import help_sets, matching_verdict
from benchmarks.common import RESULTS, Cells, parser
from benchmarks.help_sets import NAMES, Case, read_help
from benchmarks.matching_sets import read_set
from gistmap import Document, Matcher
from gistmap.retrieval.calibration import RECORD, WEIGHTS, weights_for

LEFT_OUT = RESULTS / "calibration_weights.json"
ENCODERS = ["auto", "none"]
# The share of unanswered texts that the probabilities assume.
_UNANSWERED = 0.25
_PENALTY = 0.001
# The corpora of scisumm have no part in the fit, and so test it on long texts.
_LONG_TEXTS = {
    "qmsum": ["reviewers", "covered messages", "scisumm2017"],
    "reviewers": ["cranfield", "qmsum"],
    "cranfield": ["reviewers", "scisumm2018"],
}


class Observed(NamedTuple):
    """The scored rows of a case, and their weights in the fit."""

    source: str
    signals: dict[str, list[float]]
    labels: list[int]
    weights: list[float]


def weights_without(name: str) -> AbstractContextManager[object]:
    fitted = json.loads(LEFT_OUT.read_text())
    return patch.dict(WEIGHTS, {kind: each[name] for kind, each in fitted.items()})


def cases(data: Path, without: list[str]) -> Iterator[tuple[str, float, Case]]:
    """Real help centres count most. The others keep the calibration sound on odd corpora."""
    tickets = help_sets.example_tickets()
    yield "examples", 0.5, tickets
    for name, other in zip(NAMES, np.roll(NAMES, 1), strict=True):
        each, other = read_help(data, name), read_help(data, str(other))
        yield name, 1, help_sets.removed(each)
        for count in (3, 10):
            for seed in range(2):
                yield name, 0.08, help_sets.few_documents(each, count, seed)
        if name in ("wixqa", "samsung-tv"):
            yield name, 0.2, help_sets.one_manual(each)
            yield name, 0.2, help_sets.near_copies(each)
        if name in help_sets.ENDINGS:
            yield name, 0.05, help_sets.strays(each, help_sets.STRAYS[:30])
        yield name, 0.05, labelled([], other.questions[:150], each.shelf)
        yield name, 0.05, labelled([], tickets.questions[::4], each.shelf[:3])
        yield name, 0.05, lookups(each.shelf, other.shelf)
    for name, others in _LONG_TEXTS.items():
        if name in without:
            continue
        related = read_set(data, name)
        yield "long", 0.25, labelled(related.queries, [], related.documents)
        for other in others:
            yield "long", 0.3, labelled([], matching_verdict.texts(data, other), related.documents)
    yield "long", 0.3, labelled([], matching_verdict.texts(data, "headlines"), tickets.shelf)


def labelled(answered: list[str], others: list[str], documents: list) -> Case:
    return Case(answered + others, documents, np.repeat([1, 0], [len(answered), len(others)]))


def lookups(documents: list[Document], others: list[Document]) -> Case:
    """Names and codes that one or two of the documents have, and some that only the others have."""
    own, theirs = (
        Counter(name for one in each for name in set(re.findall(r"\b[A-Z0-9]\w{3,}", one.text)))
        for each in (documents, others)
    )
    text = " ".join(one.text for one in documents)
    held = [name for name in sorted(own) if own[name] <= 2 and name.lower() not in text]
    text = text.lower()
    lacking = [name for name in sorted(theirs) if name.lower()[:5] not in text]
    drawn = (random.Random(0).sample(each, min(len(each), 40)) for each in (held, lacking))
    return labelled(*drawn, documents)


def observe(source: str, weight: float, case: Case, encoder: str) -> Observed:
    # As in benchmarks/matching_verdict.py, these texts are matched without being learned from.
    texts = None if source == "long" else case.questions
    index = Matcher(encoder=encoder, language="en").fit(case.shelf, texts=texts).index_
    batch, scored = index.read(case.questions), case.answered >= 0
    blocks = list(index.each(batch, lambda _, compared: compared.signals))
    signals = {
        name: np.concatenate([each[name] for each in blocks])[batch.of_row[scored]]
        for name in blocks[0]
    }
    labels, unanswered = case.answered[scored], 0.5 if source == "long" else _UNANSWERED
    shares = np.array([unanswered, 1 - unanswered])[labels] / np.bincount(labels)[labels]
    return Observed(source, signals | {"bias": np.ones(len(labels))}, labels, weight * shares)


def regression(names: list[str], seen: list[Observed]) -> dict[str, float]:
    """Logistic regression, with a ridge penalty on the weights of the standardised signals."""
    x = np.vstack([np.column_stack([each.signals[name] for name in names]) for each in seen])
    y = np.concatenate([each.labels for each in seen])
    weights = np.concatenate([each.weights for each in seen])
    weights, penalties = weights / weights.sum(), _PENALTY * x.var(axis=0)

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        odds = x @ beta
        value = weights @ np.logaddexp(0, (1 - 2 * y) * odds) + penalties @ beta**2 / 2
        return value, (weights * (expit(odds) - y)) @ x + penalties * beta

    beta = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS").x
    return dict(zip(names, beta.round(2).tolist(), strict=True))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--encoders", nargs="+", default=ENCODERS, help="as in --encoder")
    arguments.add_argument(
        "--without", nargs="+", default=[], choices=_LONG_TEXTS, help="to spare a slow encoder"
    )
    options = arguments.parse_args()
    cells = Cells("calibration", options.minutes)
    fitted = json.loads(LEFT_OUT.read_text()) if LEFT_OUT.exists() else {}
    for setting in options.encoders:
        encoder = Matcher(encoder=setting).fit(["A document"]).index_.encoder
        key = encoder.identity.name if encoder else "none"
        seen = [
            Observed(*cells.get(f"{key} {options.without} {number}", observe, *case, setting))
            for number, case in enumerate(cases(options.data, options.without))
        ]
        fitted[key] = {
            name: regression(list(weights_for(key)), [it for it in seen if it.source != name])
            for name in [*NAMES, "all"]
        }
        WEIGHTS[key] = fitted[key]["all"]
    LEFT_OUT.write_text(json.dumps(fitted))
    RECORD.write_text(json.dumps(WEIGHTS, indent=2) + "\n")


if __name__ == "__main__":
    main()
