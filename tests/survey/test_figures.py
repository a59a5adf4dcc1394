import warnings

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, fisher_exact, norm

from gistmap import GistmapWarning
from gistmap.survey.estimates import Coded, Shares, Z
from gistmap.survey.tables import code_table, tabulate

NAN = float("nan")


@pytest.fixture
def figures_of(compared):
    def tabulated(coded, themes=None, **comparing):
        count, codes = coded.marks.shape
        topics = pl.DataFrame({"topic": range(codes), "name": list(map(str, range(codes)))})
        topics = topics.with_columns(theme=pl.Series(themes or [""] * codes))
        return tabulate(compared(count, **comparing), coded, topics)

    return tabulated


def found(marks):
    return Coded(np.asarray(marks), np.ones(len(marks), bool))


def survey(seed, count=3000, rates=(0.3, 0.1, 0.05)):
    """People's marks, and the probabilities of a model that gives every code too often."""
    random = np.random.default_rng(seed)
    truth = random.random((count, len(rates))) < rates
    hint = np.where(random.random(truth.shape) < 0.93, truth, ~truth)
    return random, truth, np.where(hint, 0.9, 0.08)


def partly_coded(truth, probabilities, rows, source="from_column"):
    marks = np.where(rows[:, None], truth, probabilities > 0.5)
    return Coded(marks, np.ones(len(rows), bool), probabilities, by_people=rows, **{source: rows})


def holds(table, truth):
    return (table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy())


def test_the_estimator_is_that_of_ppi_python(figures_of, need):
    need("ppi_py")
    import ppi_py as ppi

    random, truth, probabilities = survey(0, 100_000)
    rows = random.permutation(len(truth)) < 1000
    topics = figures_of(partly_coded(truth, probabilities, rows)).topics
    given = truth[rows] * 1.0, probabilities[rows], probabilities
    low, high = ppi.ppi_mean_ci(*given, alpha=0.05, lam=1)
    assert topics["share"].to_list() == pytest.approx((low + high) / 2, abs=1e-6)
    assert (topics["high"] - topics["low"]).to_list() == pytest.approx(high - low, rel=0.03)


def test_weighted_figures_are_those_of_statsmodels(figures_of, need):
    need("statsmodels")
    import statsmodels.api as models

    random, truth, _ = survey(1, 20_000)
    weights = random.lognormal(0, 0.5, len(truth)) * (1 + 2 * truth[:, 0])
    ratings = np.clip(random.normal(8 - 2 * truth[:, 0], 2).round(), 0, 10)
    group = random.random(len(truth)) < 0.3
    figures = figures_of(found(truth), weight=weights, score=ratings, nps=True, by=group)

    def mean(numbers, rows=slice(None)):
        """With the sandwich variance, which for a mean is the linearised one of surveys."""
        numbers = numbers[rows] * 1.0
        fit = models.WLS(numbers, np.ones(len(numbers)), weights[rows]).fit(cov_type="HC0")
        return pytest.approx(fit.params[0], abs=1e-6), pytest.approx(2 * Z * fit.bse[0], rel=0.003)

    row, cell = (
        each.row(at, named=True) for each, at in ((figures.topics, 0), (figures.groups, 1))
    )
    assert (row["share"], row["high"] - row["low"]) == mean(truth[:, 0])
    assert (cell["share"], cell["high"] - cell["low"]) == mean(truth[:, 0], group)
    assert (row["mean_score"], row["mean_high"] - row["mean_low"]) == mean(ratings, truth[:, 0])
    points = 100 * (ratings >= 9) - 100 * (ratings <= 6)
    assert (row["nps"], row["nps_high"] - row["nps_low"]) == mean(points, truth[:, 0])
    assert row["nps_effect"] == row["effect"] == "lowers"
    assert row["base"] == len(truth)
    assert row["effective_base"] == pytest.approx(weights.sum() ** 2 / (weights**2).sum(), abs=0.1)


def test_differences_follow_fishers_test_into_the_tails():
    def shares(count, total):
        return Shares(np.array([count / total]), np.array([total]))

    for counts in [(2, 5, 10, 1000), (5, 5, 200, 1000), (0, 60, 150, 900), (40, 300, 15, 300)]:
        a, n, b, m = counts
        exact = min(fisher_exact([[a, n - a], [b, m - b]], it).pvalue for it in ("less", "greater"))
        assert 0.5 < norm.sf(abs(shares(a, n).against(shares(b, m))[0])) / exact < 4


def test_intervals_hold_the_truth_though_the_model_is_biased(figures_of):
    overall, by_group, of_rating = [], [], []
    for seed in range(40):
        random, truth, probabilities = survey(seed)
        rows, weights = random.permutation(len(truth)) < 300, random.lognormal(0, 0.5, len(truth))
        groups = random.choice(3, len(truth), p=[0.7, 0.27, 0.03])
        ratings = random.integers(3, 6, len(truth)) - 2 * truth[:, 0]
        coded = partly_coded(truth, probabilities, rows)
        figures = figures_of(coded, weight=weights, by=groups, score=ratings)
        assert figures.groups["corrected"].all()
        overall += [*holds(figures.topics, np.average(truth, 0, weights))]
        true = [np.average(truth, 0, weights * (groups == each)) for each in range(3)]
        by_group += [*holds(figures.groups, np.transpose(true).ravel())]
        means = figures.topics.select(low="mean_low", high="mean_high")
        of_rating += [*holds(means, (weights * ratings) @ truth / (weights @ truth))]
    assert min(map(np.mean, (overall, by_group, of_rating))) >= 0.9
    uncorrected = figures_of(coded._replace(from_column=None), weight=weights)
    assert not holds(uncorrected.topics, np.average(truth, 0, weights)).any()
    assert not uncorrected.topics["corrected"].any()
    assert "uncorrected" in uncorrected.basis


def test_the_promise_of_100_more_rows_is_kept(figures_of):
    _, truth, probabilities = survey(2, 5000)
    now, then = (
        figures_of(partly_coded(truth, probabilities, np.arange(5000) < count, "drawn"))
        for count in (300, 400)
    )
    widths = [(each.topics["high"] - each.topics["low"]).sum() for each in (now, then)]
    assert now.narrower == pytest.approx(1 - widths[1] / widths[0], abs=0.05)
    assert f"{now.narrower:.0%} narrower" in now.basis


@pytest.mark.parametrize("named", [True, False])
def test_one_waves_codes_correct_no_other_and_make_no_change(figures_of, named):
    random, truth, probabilities = survey(3, 6000)
    wave = 1 + np.arange(6000) // 3000
    coded = partly_coded(truth, probabilities, (wave == 1) & (random.random(6000) < 0.5))
    if not named:
        assert not figures_of(coded._replace(cohorts=wave)).topics["corrected"].any()
        return
    figures = figures_of(coded, time=wave, by=wave)
    assert figures.trends["corrected"].to_list() == [True, False] * 3
    # The model's bias alone sets the waves' figures apart.
    assert figures.trends["low"][5] > figures.trends["high"][4]
    assert set(figures.trends["overall_trend"]) == {"steady"}
    assert set(figures.groups["difference"]) == {"none"}
    assert not figures.exceeds(figures.comparisons.groups[0]).any()
    assert "only in part" in figures.basis
    probabilities[3000:3400, 1] = 0.9
    assert figures_of(coded, time=wave).trends["trend"][2] == "rising"


def test_waves_coded_at_different_rates_each_count_by_their_size(figures_of):
    random, truth, probabilities = survey(4, 40_000)
    wave = 1 + np.arange(40_000) // 20_000
    probabilities[wave == 2] *= 0.2
    rows = random.random(40_000) < np.where(wave == 1, 0.5, 0.05)
    topics = figures_of(partly_coded(truth, probabilities, rows), time=wave).topics
    assert topics["corrected"].all()
    assert holds(topics, truth.mean(axis=0)).all()


def test_rows_picked_for_their_subject_correct_nothing(figures_of):
    _, truth, probabilities = survey(5)
    with pytest.warns(GistmapWarning, match="aren't a random sample"):
        figures = figures_of(partly_coded(truth, probabilities, truth[:, 1]))
    assert figures.random_rows == 0


def test_with_every_row_coded_the_share_is_the_count(figures_of):
    _, truth, probabilities = survey(6, 200)
    row = figures_of(partly_coded(truth, probabilities, np.ones(200, bool))).topics[0]
    interval = binomtest(truth[:, 0].sum(), 200).proportion_ci(method="wilson")
    assert row["share", "low", "high"].row(0) == pytest.approx(
        (truth[:, 0].mean(), *interval), abs=1e-5
    )
    assert row["corrected"].item()


def test_a_net_counts_a_respondent_once(figures_of):
    marks = [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]
    nets = figures_of(found(marks), ["Service", "service.", ""]).nets
    assert nets["theme", "codes", "share", "base"].rows() == [("Service", ["0", "1"], 0.5, 4)]


def test_a_small_group_is_flagged(figures_of):
    groups = figures_of(found(np.ones((45, 1))), by=["few"] * 5 + ["many"] * 40).groups
    assert groups["total", "low_base"].rows() == [(5, True), (40, False)]


def test_a_filter_gives_the_figures_of_its_group(figures_of):
    random, truth, probabilities = survey(7)
    groups = random.random(len(truth)) < 0.2
    figures = figures_of(partly_coded(truth, probabilities, random.random(3000) < 0.1), by=groups)
    columns = "share", "low", "high"
    assert (
        figures.within(groups).topics[columns].equals(figures.groups.filter(group="True")[columns])
    )


def test_no_trend_rests_on_doubtful_texts(figures_of):
    late = np.arange(1000) >= 500
    doubtful = np.arange(1000) < 100
    first = (np.arange(1000) % 10 == 0) | doubtful
    coded = found(np.column_stack([first, ~first]))
    for sure, verdicts in [
        (None, ("falling", "higher")),
        (~doubtful | (np.arange(1000) % 10 == 0), ("steady", "none")),
    ]:
        figures = figures_of(coded._replace(sure=sure), time=late + 1, by=late)
        assert (figures.trends["overall_trend"][0], figures.groups["difference"][0]) == verdicts


def test_rows_outside_the_base_count_nowhere(figures_of):
    coded = Coded(np.array([[1, 0], [0, 1], [0, 0], [0, 0]]), np.array([1, 1, 1, 0], bool))
    assert code_table(list("abcd"), ["x", "y"], coded)["x"].to_list() == [1, 0, 0, None]
    figures = figures_of(coded, score=[1, 2, 3, 5])
    assert figures.topics["share"].to_list() == pytest.approx([1 / 3] * 2, abs=1e-6)
    assert figures.overall == {"mean_score": 2}


def test_impact_is_what_the_mean_would_lose_without_the_topic(figures_of):
    ratings = np.array([1, 2] * 10 + [4, 5] * 20 + [NAN])
    rows = np.arange(61)
    marks = np.array([rows < 20, rows % 3 == 0, rows >= 59, rows < 0, rows >= 0]).T
    with warnings.catch_warnings(action="error"):
        table = figures_of(found(marks), score=ratings).topics
    assert table["mean_score"].to_list() == [1.5, 3.45, 5, None, 3.5]
    assert table["impact"][0] == 3.5 - 4.5
    assert table["impact_low"][0] < -1 < table["impact_high"][0] < 0
    assert table["effect"].to_list() == ["lowers", *["none"] * 4]
    assert table["mean_low"][2] is table["impact"][4] is None


def test_shuffled_skewed_ratings_seldom_make_a_driver(figures_of):
    random = np.random.default_rng(0)
    coded = found(random.random((1000, 40)) < np.geomspace(0.005, 0.3, 40))
    draws = (random.choice([1, 4, 5], 1000, p=[0.05, 0.1, 0.85]) for _ in range(200))
    assert sum((figures_of(coded, score=it).topics["effect"] != "none").any() for it in draws) <= 10
