"""Turn findings into the data that the page's scripts draw.

Only the columns named here reach the page, whatever else the tables hold.
"""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

import polars as pl

from gistmap.report.columns import LONGEST_QUOTE, LONGEST_TEXT, location, records, short, short_list
from gistmap.report.findings import Findings
from gistmap.report.islands import describe_map
from gistmap.report.sample import PageSample, draw_sample
from gistmap.report.shares import describe_groups, describe_trends
from gistmap.report.stems import stem_lines
from gistmap.report.summary import summarise

MOST_BYTES = 13_000_000
MOST_DOCUMENTS = 1_000
STATUSES = ("ok", "unsure", "empty", "non-answer", "excluded")
_AGREEMENT = ("name", "coded", "precision", "recall", "f1", "note")
_TONES = {"negative": -1, "neutral": 0, "positive": 1}
_LEAST_BYTES_OF_TEXTS = 1_000_000
_EXAMPLES = 5
_ANSWERS_LISTED = 5


def page_data(questions: Sequence[Findings], place: int, room: int = MOST_BYTES) -> dict[str, Any]:
    """The data for one of the questions, in about `room` bytes."""
    findings = questions[place]
    totals = {
        "kind": findings.kind,
        "source": findings.source,
        "language": findings.language,
        "questions": [getattr(each, "wording", "") for each in questions],
        "place": place,
        "summary": summarise(findings)._asdict(),
        "total": findings.text_count,
        "counted": None if findings.labels is None else findings.counted_texts,
        "counts_mentions": findings.counts_mentions,
        "unit": findings.unit,
        "score_name": findings.score_name,
        "mean_score": None if findings.scores is None else findings.ratings.mean(),
        "nps": None,
        "high_is_good": findings.high_is_good,
        "statuses": STATUSES,
        "topics": _topics(findings),
        "themes": records(
            findings.leading_themes,
            *("name", "topic", "count", "unanswered"),
            (pl.col("count") / (findings.labels is None or findings.counted_texts)).alias("share"),
        ),
        "gaps": _gaps(findings),
        "fixes": [],
        "kinds": [],
        "columns": [],
        "trends": describe_trends(findings),
        "groups": describe_groups(findings),
        "changes": records(findings.changes, "topic", "before", "after", "change"),
        "agreement": records(findings.agreement, *_AGREEMENT)[1:],
        "agreement_errs_low": findings.agreement_errs_low,
        "all_documents": 0 if findings.documents is None else findings.documents.height,
    }
    # The totals are never thinned, so the texts get the room that they leave.
    sample = draw_sample(findings, max(room - len(packed(totals).encode()), _LEAST_BYTES_OF_TEXTS))
    documents = _documents(findings, sample)
    # Ids may be long paths, so everything else names a document by its position.
    places = {document["doc_id"]: index for index, document in enumerate(documents)}
    matches = _matches(sample, places)
    quoted = [each["text"] for each in matches["passages"]] + matches["evidence"]
    quoted += [f"{gap['name']} {gap['passage']}" for gap in totals["gaps"]]
    words = pl.concat([sample.texts["text"], pl.Series(quoted, dtype=pl.String)])
    return {
        **totals,
        **matches,
        "documents": documents,
        "answers": _answers(findings, places),
        "texts": _texts(findings, sample),
        "stems": stem_lines(words, findings.language),
        "map": describe_map(findings, sample),
    }


def packed(data: object) -> str:
    """JSON for a script element. With no "<" left, no text can close the element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _topics(findings: Findings) -> list[dict[str, Any]]:
    if findings.topics is None:
        return []
    return records(
        findings.ranked_topics.with_columns(
            _own_examples(findings), share=pl.col("count") / findings.counted_texts
        ),
        *("topic", "name", "size", "count", "share", "mentions", "excluded", "copies"),
        *("coverage", "verdict", "unanswered", "negative", "positive"),
        *("mean_score", "mean_low", "mean_high", "impact", "impact_low", "impact_high", "effect"),
        short("theme"),
        short_list("words"),
        *(short(column, LONGEST_QUOTE) for column in ("description", "repeated_text")),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "complaints", "praise")),
    )


def _gaps(findings: Findings) -> list[dict[str, Any]]:
    if findings.gaps is None:
        return []
    standing = pl.col("standing").replace(["likely", "uncertain", "unlisted"], "candidate")
    return records(
        findings.judged_gaps.with_columns(
            standing, id=pl.int_range(1, pl.len() + 1), people="texts"
        ),
        *("id", "gap", "texts", "people", "standing", "action", "doc_id"),
        *("change", "texts_before", "check"),
        short("title").alias("name"),
        short("passage", LONGEST_TEXT),
        location(),
        short_list("missing"),
        *(short_list(column, LONGEST_QUOTE) for column in ("examples", "outline")),
    )


def _matches(sample: PageSample, places: dict[str, int]) -> dict[str, Any]:
    """The matches by column. Each passage and each entry of evidence is stored once."""
    texts, matches = sample
    quoted = matches["evidence"].to_list()
    labels = dict.fromkeys(label for cell in quoted for label in cell or ())
    number = {label: index for index, label in enumerate(labels)}
    key = ["passage", "location"]
    passages = matches.select(key).drop_nulls("passage").unique(maintain_order=True)
    numbered = passages.with_row_index("quote")
    rows = matches.join(numbered, on=key, how="left", nulls_equal=True, maintain_order="left")
    return {
        "matches": {
            "text": texts["position"].search_sorted(rows["position"]).to_list(),
            "document": [places[doc_id] for doc_id in rows["doc_id"]],
            "score": rows["score"].round(3).to_list(),
            "verdict": rows["verdict"].to_list(),
            "passage": rows["quote"].to_list(),
            "evidence": [[number[label] for label in cell or ()] for cell in quoted],
        },
        "passages": passages.rename({"passage": "text"}).to_dicts(),
        "evidence": list(labels),
    }


def _own_examples(findings: Findings) -> pl.Series:
    """The topics' examples that are among these texts, made up with the surest of these texts.

    A saved model's examples come from an earlier file, which this page must not quote.
    """
    assert findings.labels is not None
    surest_first = (
        findings.labels.select("topic", "confidence")
        .with_row_index("position")
        .sort("confidence", descending=True, maintain_order=True)
        .group_by("topic")
        .agg("position")
    )
    positions = dict(surest_first.rows())
    own = []
    for topic, examples in findings.ranked_topics["topic", "examples"].rows():
        texts = [findings.texts[at] for at in positions.get(topic, ())]
        present = [example for example in examples or () if _is_quoted(example, texts)]
        if not present or len(present) < len(examples):
            others = (
                text
                for text in dict.fromkeys(texts)
                if not any(example in " ".join(text.split()) for example in present)
            )
            present = [*present, *islice(others, max(0, _EXAMPLES - len(present)))]
        own.append(present)
    return pl.Series("examples", own, pl.List(pl.String))


def _is_quoted(example: str, texts: list[str]) -> bool:
    # An example may have lost its greeting and its line breaks, but keeps its words.
    longest = max(example.split(), key=len, default="")
    return any(example in " ".join(text.split()) for text in texts if longest in text)


def _documents(findings: Findings, sample: PageSample) -> list[dict[str, Any]]:
    """The busiest documents, the first unused ones, and any other that the page mentions."""
    if findings.documents is None:
        return []
    mentioned = set(sample.matches["doc_id"].unique())
    if findings.gaps is not None:
        mentioned.update(findings.gaps["doc_id"].drop_nulls())
    leading = pl.int_range(pl.len()).over(pl.col("texts") > 0) < MOST_DOCUMENTS
    documents = findings.ranked_documents.filter(leading | pl.col("doc_id").is_in(list(mentioned)))
    # A sample can't say how many of all a document's matches are strong, and for gaps a text has
    # only one verdict.
    if findings.matches is None or findings.is_sample or findings.kind == "gaps":
        return records(documents, "doc_id", short("name"), "texts")
    counts = {verdict: (pl.col("verdict") == verdict).sum() for verdict in ("strong", "none")}
    verdicts = findings.counted_matches.group_by("doc_id").agg(**counts)
    documents = documents.join(verdicts, on="doc_id", how="left", maintain_order="left")
    return records(documents, "doc_id", short("name"), "texts", pl.col(*counts).fill_null(0))


def _answers(findings: Findings, places: dict[str, int]) -> list[dict[str, Any]]:
    """Each topic's commonest documents and each document's commonest topics, with the counts."""
    if findings.labels is None or findings.matches is None:
        return []
    pairs = findings.counted_matches
    counts = (
        pairs.select(
            findings.labels["topic"].gather(pairs["position"]),
            document=pl.col("doc_id").replace_strict(places, default=None, return_dtype=pl.Int64),
        )
        .drop_nulls()
        .group_by("topic", "document")
        .len("texts")
        .sort("texts", "topic", "document", descending=[True, False, False])
    )
    leads = [pl.int_range(pl.len()).over(side) < _ANSWERS_LISTED for side in ("topic", "document")]
    return counts.filter(pl.any_horizontal(leads)).to_dicts()


def _texts(findings: Findings, sample: PageSample) -> dict[str, Any]:
    """By column, since 100,000 objects would repeat their keys."""
    positions = sample.texts["position"]
    texts = sample.texts.select("text")
    sparse: dict[str, Any] = {}
    if findings.ids is not None:
        texts = texts.with_columns(sample.texts["id"])
    elif not findings.is_sample:
        texts = texts.with_columns(row=positions + 1)
    if findings.labels is not None:
        texts = texts.hstack(_labels(findings)[positions])
        # Most texts have none, and a list for each is slow to make.
        others = findings.labels["other_topics"].gather(positions).to_frame().with_row_index()
        sparse["other_topics"] = dict(others.filter(pl.col("other_topics").list.len() > 0).rows())
    return texts.to_dict(as_series=False) | sparse


def _labels(findings: Findings) -> pl.DataFrame:
    """As small numbers. Fractions are percentages."""
    assert findings.labels is not None
    fractions = ["confidence", *(["coverage"] if findings.kind == "gaps" else [])]
    columns: list[pl.Expr | pl.Series] = [
        pl.col("topic"),
        pl.col("^gap$"),
        pl.col("status").cast(pl.Enum(STATUSES)).to_physical(),
        (pl.col(fractions).cast(pl.Float64).fill_nan(None) * 100).round().cast(pl.Int64),
    ]
    if findings.kind == "gaps":
        columns.append(findings.answered.cast(pl.Int8))
    if "tone" in findings.labels.columns:
        columns.append(pl.col("tone").cast(pl.String).replace_strict(_TONES))
    if findings.coded is not None:
        columns.append(pl.Series("coded", findings.coded).cast(pl.Int8))
    if findings.scores is not None:
        columns.append(findings.ratings.round(5))
    return findings.labels.select(columns)
