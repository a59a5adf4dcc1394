"""gistmap match"""

from argparse import Namespace

from gistmap.cli.console import show_result
from gistmap.cli.inputs import documents_of, output_of, reading_of, settings_of
from gistmap.feedback import count_of
from gistmap.pipeline.matches import stream_matches
from gistmap.pipeline.streams import TextStream
from gistmap.settings import Settings


def run(options: Namespace) -> None:
    tally = stream_matches(
        TextStream(options.texts, reading_of(options), options.scheduler),
        documents_of(options),
        output_of(options),
        Settings(**settings_of(options)),
        top=options.top,
        concepts=options.concepts,
        method=options.method,
    )
    assert tally.sample is not None
    verdicts, best = tally.statuses, tally.sample.filter(rank=1).head(8)
    show_result(
        f"Of {count_of(verdicts.total(), 'text')}, {verdicts['strong']:,} have a strong match, "
        f"{verdicts['weak']:,} a weak one and {verdicts['none']:,} none.",
        best["text_id", "text", "doc_id", "verdict", "evidence"].to_dicts(),
        verdicts.total(),
    )
