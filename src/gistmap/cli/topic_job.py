"""The steps that `topics`, `edit`, `update` and `gaps` share."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from gistmap.cli.console import show_result
from gistmap.cli.inputs import refuse, texts_from
from gistmap.cli.outputs import Output
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.files import check_fits, parse_dates, with_results
from gistmap.numerics import Floats
from gistmap.results import Table
from gistmap.topics.labelling import topic_table
from gistmap.topics.shares import check_groups, shares_by_group, shares_over_time


class TopicJob:
    """Reads the texts and checks every option that it can before the long work starts."""

    def __init__(self, options: Namespace, extra_tables: Sequence[str] = ()) -> None:
        self._options = options
        check_naming(options)
        if not options.time:
            refuse(options, ["period", "date_order"], "needs --time")
        tables = ["topics", "texts", *extra_tables]
        tables += ["trends"] * bool(options.time) + ["groups"] * bool(options.by)
        self._output = Output(options, tables, folders=["model"])
        self.file = texts_from(options)
        check_fits(self.file.frame, self._output.format)
        self._dates = self._groups = None
        if options.time:
            self._dates = parse_dates(self.file.column(options.time), options.date_order)
        if options.by:
            self._groups = self.file.column(options.by)
            check_groups(self._groups)

    def write(
        self,
        model: Any,
        labels: Table,
        topics: Table | None = None,
        extra_tables: dict[str, pl.DataFrame] | None = None,
        **findings: Any,
    ) -> pl.DataFrame:
        """Write the folder, and return the topics with these texts' sizes."""
        texts = labels.to_polars()
        ids = texts["topic"].fill_null(-1).to_numpy()
        summary = (topics or topic_table(model._state, ids)).to_polars()
        extra, shares = extra_tables or {}, self._shares(ids)
        with self._output.folder() as folder:
            tables = {"topics": summary, "texts": with_results(self.file, texts), **extra}
            tables |= {name: _with_names(frame, summary) for name, frame in shares.items()}
            self._output.write_tables(folder, tables)
            model.save(folder / "model")
            self._output.write_report(
                folder,
                **{"kind": "topics", **findings, **extra, **shares},
                source=self.file.name,
                texts=self.file.texts,
                language=model._state.reading.language,
                labels=texts,
                topics=summary,
                vectors=lambda rows: _vectors(model, [self.file.texts[row] for row in rows]),
                group_name=self._options.by,
            )
        return summary

    def _shares(self, ids: Any) -> dict[str, pl.DataFrame]:
        shares = {}
        if self._dates is not None:
            shares["trends"] = shares_over_time(ids, self._dates, period=self._options.period)
        if self._groups is not None:
            shares["groups"] = shares_by_group(ids, self._groups)
        return {name: table.to_polars() for name, table in shares.items()}


def check_naming(options: Namespace) -> None:
    address, name = getattr(options, "llm_url", None), getattr(options, "llm_model", None)
    if bool(address) != bool(name):
        raise InputError("--llm-url and --llm-model go together. Give both, or neither.")
    if address:
        from gistmap.topics.naming.llm import chat_address

        chat_address(address)


def named(model: Any, options: Namespace) -> Any:
    """The model, with a language model's names if the user asked for them."""
    if not options.llm_url:
        return model
    from gistmap.topics.naming.llm import name_topics

    return name_topics(model, options.llm_url, options.llm_model)


def show_topics(topics: pl.DataFrame, statuses: Counter[str]) -> None:
    headline = f"{count_of(len(topics), 'topic')} in {count_of(int(topics['size'].sum()), 'text')}."
    for status, words in _DOUBTFUL.items():
        headline += f" {words}: {statuses[status]:,}." if statuses[status] else ""
    rows = topics.sort("size", descending=True, maintain_order=True)
    show_result(headline, rows["topic", "name", "size", "share", "words"].to_dicts(), len(topics))


_DOUBTFUL = {
    "unsure": "Unsure",
    "empty": "Set aside as empty",
    "non-answer": "Set aside as non-answers",
}


def _with_names(frame: pl.DataFrame, topics: pl.DataFrame) -> pl.DataFrame:
    named = frame.join(topics["topic", "name"], on="topic", how="left", maintain_order="left")
    return named.select("topic", "name", pl.exclude("topic", "name"))


def _vectors(model: Any, texts: list[str]) -> Floats:
    requests = model._state.reading.requests(texts)
    vectors = model._state.scorer.vectors(requests.texts)
    if not len(vectors):
        return np.zeros((len(texts), vectors.shape[1]), np.float32)
    vectors = vectors[np.maximum(requests.of_row, 0)]
    vectors[requests.of_row < 0] = 0
    return vectors
