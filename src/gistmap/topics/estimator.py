"""Topic models as scikit-learn estimators.

Importing scikit-learn takes longer than most stages of a fit, so the command line uses the plain
classes underneath.
"""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin

from gistmap.results import ShownAsTable, Table
from gistmap.topics.base import BaseTopicModel
from gistmap.topics.model import DefaultModel


class TopicEstimator(ShownAsTable, TransformerMixin, BaseEstimator, BaseTopicModel):
    # `set_output` reaches only the methods that stand in an estimator's own body.
    transform = BaseTopicModel.transform

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _overview(self) -> Table | None:
        return getattr(self, "topics_", None)


class TopicModel(DefaultModel, TopicEstimator):
    """Find the topics of short texts.

    Parameters
    ----------
    n_topics : int or "auto"
        How many topics to make, those of the codebook included.
    codebook : list of names, mapping of names to descriptions, or table, optional
        Your own topics. A table has `name`, and optionally `description` and `examples`. Texts
        that fit none of them form further topics.
    encoder : "auto", "best", "none", hub name, folder, function or object with `encode`
        "auto" takes an English or a multilingual model, "best" a larger and slower English one,
        and "none" no model at all.
    language : "auto" or an ISO 639 code
    keep_non_answers : bool
        Treat "n/a" and the like as texts, instead of setting them aside.
    random_state : int
    n_jobs : int, optional
        Threads; every core by default. They change no result.
    cache : bool
        Keep vectors on disk between runs.
    device : "cpu" or "cuda"

    Examples
    --------
    >>> model = TopicModel().fit(tickets)
    >>> model.topics_["name"], model.labels_, model.predict(["My parcel never came"])
    """
