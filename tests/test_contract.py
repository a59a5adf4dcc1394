"""scikit-learn's contract. Its checks that feed in numeric arrays don't apply to text."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from gistmap import TSCTM, CGNet, Matcher, TopicModel

ESTIMATORS = [TopicModel(6), TSCTM(6, schedule="fast"), Matcher(), CGNet(n_concepts=10)]
CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_get_params_invariance",
    "check_set_params",
]


@pytest.fixture(scope="module", params=ESTIMATORS, ids=lambda each: type(each).__name__)
def estimator(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(estimator, texts):
    return clone(estimator).fit(texts)


@pytest.mark.parametrize("check", CHECKS)
def test_scikit_learns_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


def test_an_unfitted_estimator_says_so(estimator):
    for method in (estimator.predict, estimator.transform):
        with pytest.raises(NotFittedError):
            method(["a text"])


def test_fitting_changes_no_setting_and_repeats(estimator, fitted, texts):
    assert fitted.get_params() == estimator.get_params()
    again = clone(estimator).fit(texts[:200]).fit(texts)
    np.testing.assert_array_equal(again.transform(texts[:9]), fitted.transform(texts[:9]))


@pytest.mark.parametrize("kind", [np.array, tuple, iter, pd.Series, pl.Series])
def test_any_column_will_do(fitted, texts, kind):
    np.testing.assert_array_equal(fitted.transform(kind(texts[:9])), fitted.transform(texts[:9]))


def test_a_fitted_estimator_can_go_to_another_process(fitted, texts):
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.transform(texts[:9]), fitted.transform(texts[:9]))


def test_works_in_a_pipeline(estimator, texts, themes):
    wanted = themes[:150] == "helmets"
    pipeline = make_pipeline(clone(estimator), LogisticRegression()).fit(texts[:150], wanted)
    assert pipeline.predict(texts[150:160]).shape == (10,)
    assert len(pipeline[0].get_feature_names_out()) == pipeline[1].n_features_in_
