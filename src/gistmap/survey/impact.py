"""Each topic's mean rating, and how far it moves the mean of all."""

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.numerics import Floats
from gistmap.survey.estimates import holm

_FEWEST_RATINGS = 5


def impact_table(mentions: sparse.csr_array, ratings: Floats) -> pl.DataFrame:
    """One row a topic: mean_score and impact, each with a 95% interval, and effect.

    `impact` is the mean of all rated rows, less that of those that don't mention the topic.
    `effect` is `raises`, `lowers` or `none`, at a 5% chance of any false call among the topics.
    """
    from scipy.stats import t

    rated = ~np.isnan(ratings)
    matrix, ratings = mentions[rated].astype(float), ratings[rated]
    total, centred = len(ratings), ratings - ratings.mean()
    sizes, sums, squares = (each @ matrix for each in (np.ones(total), centred, centred**2))
    variance = centred.var()
    with np.errstate(divide="ignore", invalid="ignore"):
        counts = np.array([sizes, total - sizes])
        means = np.where(counts > 0, np.array([sums, -sums]) / counts, np.nan)
        spread = np.array([squares, total * variance - squares]) - counts * means**2
        # One imagined rating of the usual spread: five equal ones don't make a mean certain.
        errors = (spread + variance) / counts**2
        is_enough = counts >= _FEWEST_RATINGS
        tested = is_enough.all(axis=0)
        mean_margin = np.where(is_enough[0], t.isf(0.025, sizes - 1) * np.sqrt(errors[0]), np.nan)
        difference, error = means[0] - means[1], np.sqrt(errors.sum(axis=0))
        freedom = errors.sum(axis=0) ** 2 / (errors**2 / (counts - 1)).sum(axis=0)
        margin = np.where(tested, t.isf(0.025, freedom) * error * sizes / total, np.nan)
        # Ratings are skewed, so Welch's error is too small on one side and the pooled one on the
        # other. A claim must pass with the larger.
        pooled = np.sqrt(variance * (1 / counts).sum(axis=0))
        chances = np.nan_to_num(
            2 * t.sf(abs(difference) / np.maximum(error, pooled), freedom), nan=1
        )
    is_driver = np.zeros(len(sizes), bool)
    is_driver[tested] = holm(chances[tested])
    mean, impact = ratings.mean() + means[0], -means[1]
    columns = {
        "mean_score": mean,
        "mean_low": np.maximum(mean - mean_margin, ratings.min()),
        "mean_high": np.minimum(mean + mean_margin, ratings.max()),
        "impact": impact,
        "impact_low": impact - margin,
        "impact_high": impact + margin,
    }
    return pl.DataFrame(
        [pl.Series(name, each.round(6) + 0, nan_to_null=True) for name, each in columns.items()]
    ).with_columns(
        effect=pl.Series(np.where(is_driver, np.where(impact > 0, "raises", "lowers"), "none"))
    )
