"""gistmap label"""

from argparse import Namespace

import numpy as np

from gistmap.cli.inputs import model_of, output_of, reading_of, settings_of
from gistmap.cli.topics import show_topics
from gistmap.pipeline.labels import stream_labels
from gistmap.pipeline.streams import TextStream
from gistmap.settings import Settings
from gistmap.topics.tables import topic_shares


def run(options: Namespace) -> None:
    model, settings = model_of(options), Settings(**settings_of(options))
    texts = TextStream(options.texts, reading_of(options), options.scheduler)
    keep = output_of(options).keep
    tally = stream_labels(texts, model, options.out, options.format, settings, keep)
    sizes = np.array([tally.winners[topic.id] for topic in model.state.topics])
    shares = topic_shares(model.state, sizes)
    topics = model.topics.to_polars().with_columns(size=sizes, share=shares)
    show_topics(topics, tally.statuses)
