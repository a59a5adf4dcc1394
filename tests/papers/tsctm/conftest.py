import numpy as np
import pytest

from gistmap import InputError
from gistmap.papers.tsctm import wordnet_views

THEMES = {
    "fruit": ["apple", "pear", "plum", "cherry", "melon", "grape"],
    "music": ["piano", "violin", "flute", "drum", "guitar", "harp"],
    "sport": ["tennis", "rugby", "golf", "hockey", "cricket", "polo"],
    "weather": ["rain", "snow", "wind", "fog", "storm", "frost"],
}


@pytest.fixture(scope="session")
def themes():
    return THEMES


@pytest.fixture(scope="session")
def corpus():
    """Texts of three words of one theme, and their themes."""
    random = np.random.default_rng(0)
    labels = list(THEMES) * 30
    return [" ".join(random.choice(THEMES[label], 3, replace=False)) for label in labels], labels


@pytest.fixture(scope="session")
def wordnet(need):
    try:
        wordnet_views([])
    except InputError:
        need("WordNet", present=False)
