import warnings

import numpy as np
import pytest

from gistmap import GistmapWarning, Matcher, read_texts
from gistmap.gaps.reading import read_inbox


@pytest.fixture(scope="session")
def inbox_of(articles):
    """Run the slow stage alone, by default against the example articles. Keys are positions."""
    usual = Matcher().fit(articles).index_

    def read(texts, documents=None, **known):
        index = usual if documents is None else Matcher().fit(documents).index_
        index, batch = index.fit_texts(list(texts))
        return read_inbox(index, batch, np.arange(len(texts)), language="en", **known)

    return read


@pytest.fixture(scope="session")
def inbox(inbox_of, texts):
    return inbox_of(texts)


@pytest.fixture(scope="session")
def tickets(examples):
    return read_texts(examples / "inbox.csv", thread="ticket")


@pytest.fixture(scope="session")
def threads(inbox_of, tickets):
    replies = [[m["text"] for m in each if m["is_staff"]] for each in tickets.later.to_list()]
    with warnings.catch_warnings(action="ignore", category=GistmapWarning):
        return inbox_of(tickets.texts, authors=tickets.column("author"), replies=replies)
