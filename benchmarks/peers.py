"""Run one peer as a whole process, in the peers' environment: peers.py NAME FILE [ARGUMENT].

FILE is a CSV file with a `text` column. The result is printed as JSON, on the last line.
"""

import csv
import json
import sys
import time
from unittest.mock import Mock

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def bertopic(texts):
    """BERTopic's defaults, which find their own count. Its outliers count as one topic."""
    from bertopic import BERTopic

    return [int(topic) for topic in BERTopic().fit_transform(texts)[0]]


def fastopic(texts, count):
    # Its dependency topmost imports torchvision only to download data.
    sys.modules["torchvision.datasets.utils"] = Mock()
    from fastopic import FASTopic

    return FASTopic(int(count), verbose=False).fit_transform(texts)[1].argmax(axis=1).tolist()


def encode(texts):
    """The seconds that sentence-transformers takes, once its model is loaded."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(_ENCODER)
    model.encode(texts[:8])
    start = time.perf_counter()
    model.encode(texts)
    return time.perf_counter() - start


if __name__ == "__main__":
    name, path, *arguments = sys.argv[1:]
    with open(path, encoding="utf-8", newline="") as file:  # noqa: PTH123
        given = [row["text"] for row in csv.DictReader(file)]
    peers = {"bertopic": bertopic, "fastopic": fastopic, "encode": encode}
    print("\n" + json.dumps(peers[name](given, *arguments)))
