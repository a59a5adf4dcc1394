import pytest

import gistmap


@pytest.fixture(scope="session")
def survey(examples):
    return gistmap.read_texts(examples / "survey.csv")


@pytest.fixture(scope="session")
def coded(survey):
    return gistmap.TopicModel().fit(survey.texts, codes=survey.column("codes"))
