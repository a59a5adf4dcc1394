"""Fit the weights that judge whether a text is answered, and print them as the source has them.

It also saves, for each set, the weights fitted without it, which benchmarks/gaps.py scores with.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import help_sets
from benchmarks.common import RESULTS, parser
from benchmarks.help_sets import NAMES, Case, read_help
from gistmap.encoders import Resources, choose_encoder
from gistmap.gaps import coverage
from gistmap.gaps.needs import NeedVectors
from gistmap.retrieval import calibration
from gistmap.retrieval.default import build_index
from gistmap.settings import Settings

LEFT_OUT = RESULTS / "gaps_weights.json"
# The share of unanswered texts that the probabilities assume.
_UNANSWERED = 0.25
_PENALTY = 0.002


class Observed(NamedTuple):
    """The scored rows of a case: their distinct texts, labels and weights in the fit."""

    source: str
    own: coverage.OwnMatches
    neighbours: coverage.Neighbours
    texts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def cases(data: Path) -> Iterator[tuple[str, float, Case]]:
    """Real shelves count most. The others keep the judgement sound on odd ones."""
    tickets = help_sets.example_tickets()
    yield "examples", 0.5, tickets
    for name, other in zip(NAMES, np.roll(NAMES, 1), strict=True):
        each = read_help(data, name)
        yield name, 1, help_sets.removed(each)
        for count in (3, 10):
            for seed in range(2):
                yield name, 0.08, help_sets.few_documents(each, count, seed)
        if name in ("wixqa", "samsung-tv"):
            yield name, 0.2, help_sets.one_manual(each)
            yield name, 0.2, help_sets.near_copies(each)
        if name in help_sets.ENDINGS:
            yield name, 0.05, help_sets.strays(each, help_sets.STRAYS[:30])
        unrelated = read_help(data, str(other)).questions[:150]
        yield name, 0.05, Case(unrelated, each.shelf, np.zeros(len(unrelated), int))
        yield name, 0.05, Case(tickets.questions[::4], each.shelf[:3], 0 * tickets.answered[::4])


def encoder_setting(kind: str) -> object:
    if kind == "vectors":
        encoder = choose_encoder("auto", False, Resources())
        return lambda texts: encoder.encode(texts)
    return {"tokens": "auto", "words": "none"}[kind]


def observe(source: str, weight: float, case: Case, encoder: object) -> Observed:
    index = build_index(case.shelf, None, Settings(encoder, "en"))
    index, batch = index.fit_texts(case.questions)
    own = coverage.match_texts(index, batch)
    neighbours = coverage.find_neighbours(NeedVectors(index, batch, "en"), 0)
    labels = case.answered[case.answered >= 0]
    shares = np.array([_UNANSWERED, 1 - _UNANSWERED])[labels] / np.bincount(labels)[labels]
    return Observed(
        source, own, neighbours, batch.of_row[case.answered >= 0], labels, weight * shares
    )


def regression(
    names: list[str], seen: list[Observed], signals: list[dict], offsets: list[np.ndarray]
) -> dict[str, float]:
    """Logistic regression, with a ridge penalty on the weights of the standardised signals."""
    x = np.vstack(
        [
            np.column_stack([found[name][each.texts] for name in names])
            for each, found in zip(seen, signals, strict=True)
        ]
    )
    offset = np.concatenate([found[each.texts] for each, found in zip(seen, offsets, strict=True)])
    y, weights = (
        np.concatenate([getattr(each, name) for each in seen]) for name in ("labels", "weights")
    )
    weights, penalties = weights / weights.sum(), _PENALTY * x.var(axis=0)

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        odds = x @ beta + offset
        value = weights @ np.logaddexp(0, (1 - 2 * y) * odds) + penalties @ beta**2 / 2
        return value, (weights * (expit(odds) - y)) @ x + penalties * beta

    beta = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS").x
    return dict(zip(names, beta.round(2).tolist(), strict=True))


def fit(kind: str, seen: list[Observed]) -> list[dict[str, float]]:
    """A text's own weights, and then what its neighbours add to that."""
    zeros = [np.zeros(len(each.own.odds)) for each in seen]
    signals = [each.own.signals | {"bias": 1 + 0 * each.own.odds} for each in seen]
    alone = regression(list(calibration.WEIGHTS[kind]), seen, signals, zeros)
    odds = [calibration.log_odds(alone, each) for each in signals]
    pooled = [
        coverage.neighbour_signals(each.own._replace(odds=found), each.neighbours)
        for each, found in zip(seen, odds, strict=True)
    ]
    return [alone, regression(list(coverage.NEIGHBOUR_WEIGHTS[kind]), seen, pooled, odds)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kinds", nargs="+", default=list(calibration.WEIGHTS))
    options = arguments.parse_args()
    saved = json.loads(LEFT_OUT.read_text()) if LEFT_OUT.exists() else {}
    for kind in options.kinds:
        encoder = encoder_setting(kind)
        seen = [observe(*case, encoder) for case in cases(options.data)]
        saved[kind] = {
            name: fit(kind, [each for each in seen if each.source != name])
            for name in [*NAMES, "all"]
        }
        RESULTS.mkdir(exist_ok=True)
        LEFT_OUT.write_text(json.dumps(saved))
        for table, weights in zip(
            ("WEIGHTS", "NEIGHBOUR_WEIGHTS"), saved[kind]["all"], strict=True
        ):
            print(f"{table}[{kind!r}] = {weights}", flush=True)


if __name__ == "__main__":
    main()
