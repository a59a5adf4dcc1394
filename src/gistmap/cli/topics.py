"""gistmap topics, and what `edit`, `update` and `gaps` share with it."""

from argparse import Namespace
from collections import Counter

import polars as pl

import gistmap
from gistmap.cli.console import show_result
from gistmap.cli.inputs import output_of, reading_of, settings_of
from gistmap.cli.unused import refuse
from gistmap.errors import InputError
from gistmap.feedback import count_of
from gistmap.io import TextFile, check_fits, read_texts
from gistmap.pipeline.breakdowns import Comparing, breakdown_names
from gistmap.pipeline.topics import Topics, find_topics
from gistmap.results import Table

COMPARING = "time by period date_order score tone"
_DOUBTFUL = {
    "unsure": "Unsure",
    "excluded": "Excluded from the shares",
    "empty": "Set aside as empty",
    "non-answer": "Set aside as non-answers",
}


def run(options: Namespace) -> None:
    is_tsctm = options.method == "tsctm"
    if not is_tsctm:
        refuse(options, "schedule augment pair_by", "needs --method tsctm")
    has_codes = options.coded or options.codebook
    tables = [
        *["review"] * (not is_tsctm),
        *["codes"] * bool(has_codes),
        *["agreement"] * bool(options.coded),
    ]
    result = find_topics(
        model=_unfitted_tsctm(options) if is_tsctm else None,
        texts=texts_of(options, *tables),
        n_topics=(not is_tsctm and options.topics) or "auto",
        codebook=options.codebook,
        coded=options.coded,
        keep_non_answers=options.keep_non_answers and not is_tsctm,
        pair_by=options.pair_by,
        llm_url=options.llm_url,
        llm_model=options.llm_model,
        quality="exact" if options.quality == "best" else options.quality,
        **settings_of(options),
        **comparing_of(options),
    )
    output_of(options).write_result(result)
    show_run(result)


def comparing_of(options: Namespace) -> Comparing:
    return Comparing(
        time=options.time,
        by=options.by and {name: name for name in options.by},
        period=options.period,
        date_order=options.date_order,
        score=options.score,
        tone=options.tone,
    )


def texts_of(options: Namespace, *tables: str) -> TextFile:
    """Read the texts, once it is clear that the results, with these `tables`, can be written."""
    output = output_of(options)
    names = ["topics", "texts", *tables, *breakdown_names(comparing_of(options))]
    output.check(dict.fromkeys(names), ["model"])
    file = read_texts(options.texts, **reading_of(options))
    check_fits(file.frame, output.format)
    return file


def show_run(result: Topics) -> None:
    topics = result.to_polars()
    show_topics(topics, Counter(result.texts["status"]), is_coded=result.agreement is not None)
    topics = topics.filter(excluded=False)
    for topic in topics.drop_nulls("repeated_text").head(3).to_dicts():
        show_result(
            f"One text is {topic['repeated_share']:.0%} of topic {topic['topic']}: "
            f"{topic['repeated_text']!r:.60}"
        )
    if result.agreement is not None:
        show_agreement(result.agreement)
    if "effect" in topics.columns:
        drivers = topics.filter(pl.col("effect") != "none").sort(-pl.col("impact").abs())
        good = {True: "high", False: "low", None: ""}[result.high_is_good]
        show_result(
            f"\n{count_of(len(drivers), 'topic')} of {len(topics):,} went with a higher or lower "
            f"rating, beyond chance." + (good and f" By the texts, a {good} rating is a good one."),
            drivers["topic", "name", "mentions", "mean_score", "impact", "effect"].to_dicts(),
        )
    if "tone" in result.texts.columns:
        tones = Counter(result.texts["tone"])
        counts = (f"{tones[tone]:,} {tone}" for tone in ("positive", "negative", "neutral"))
        show_result(f"\nTone: {', '.join(counts)}.")


def show_agreement(agreement: Table) -> None:
    total = agreement[0]
    if total.f1 is not None:
        show_result(
            f"\nOn {count_of(total.coded, 'coded row')}, held out in turn, "
            f"{total.precision or 0:.0%} of gistmap's codes were the person's, and it found "
            f"{total.recall:.0%} of theirs (F1 {total.f1:.2f})."
            + (f" ({total.note.capitalize()}.)" if total.note else "")
        )


def show_topics(topics: pl.DataFrame, statuses: Counter[str], *, is_coded: bool = False) -> None:
    """The base and the order are the report's. A text counts for each of its codes."""
    topics, count = topics.filter(excluded=False), "mentions" if is_coded else "size"
    headline = f"{count_of(len(topics), 'topic')} in {count_of(int(topics['size'].sum()), 'text')}."
    for status, words in _DOUBTFUL.items():
        headline += f" {words}: {statuses[status]:,}." if statuses[status] else ""
    rows = topics.sort(count, descending=True, maintain_order=True)
    shown = ["mentions", "size"] if is_coded else ["size", "share"]
    show_result(headline, rows.select("topic", "name", *shown, "words").to_dicts())


def _unfitted_tsctm(options: Namespace) -> "gistmap.TSCTM":
    refuse(options, "codebook coded device", "doesn't apply to --method tsctm")
    if options.encoder not in ("auto", "none") or options.quality == "best":
        raise InputError("--method tsctm uses no encoder. Leave --encoder and --quality out.")
    if options.topics == "auto":
        raise InputError("--method tsctm can't find the count. Give --topics a number.")
    chosen = {"n_topics": options.topics, "schedule": options.schedule, "augment": options.augment}
    return gistmap.TSCTM(
        **{name: value for name, value in chosen.items() if value},
        language=options.language,
        keep_non_answers=options.keep_non_answers,
        random_state=options.seed,
        n_jobs=options.threads,
    )
