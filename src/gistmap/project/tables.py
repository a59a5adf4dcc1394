"""The tables of `topics` and `gaps`, as a result and a project both offer them."""

from typing import TYPE_CHECKING

from gistmap.loading import topic_estimator
from gistmap.options import Options
from gistmap.pipeline.result import Result, table
from gistmap.results import Table

if TYPE_CHECKING:
    from gistmap.estimators import TopicEstimator


class TopicTables(Result):
    """Each is the table of that name in the folder, or None if the run makes none.

    `model` is the topic model, and `high_is_good` says whether a high `score` is a good one, if
    the scale or the texts tell. Of several questions, those two are the first's.
    """

    topics = table("topics", chart="size")
    codes = table("codes")
    mentions = table("mentions")
    nets = table("nets", chart="share")
    trends = table("trends", chart="share")
    groups = table("groups", chart="share")
    changes = table("changes", chart="after")
    agreement = table("agreement", chart="f1")
    review = table("review")
    gaps = table("gaps", chart="texts")
    fixes = table("fixes", chart="people")
    kinds = table("kinds", chart="texts")
    documents = table("documents", chart="texts")

    @property
    def options(self) -> Options:
        raise NotImplementedError

    @property
    def model(self) -> "TopicEstimator":
        first = self.findings()[0]
        assert first.fit is not None and first.rows is not None
        return topic_estimator(first.fit, self.options, first.rows.index)

    @property
    def high_is_good(self) -> bool | None:
        return self.findings()[0].high_is_good

    def _main(self) -> Table:
        return self.topics if self.gaps is None else self.gaps
