"""The finding in plain words, which opens the page. It claims only what was tested."""

from collections.abc import Sequence
from math import isnan, nan
from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.findings import Findings

_MOST_NAMED = 3
_LONGEST_LINK = 80
_FEWEST_CODED = 20


class Link(NamedTuple):
    """To the sheet of a theme, topic, gap or document. With no id, `kind` names a section."""

    name: str
    kind: str
    id: int | str | None = None


Sentence = list[str | Link]
# A value, and the words that follow it.
Figure = tuple[str, str]


class Summary(NamedTuple):
    """`notes` has what each section of the page found, after its heading."""

    headline: str
    sentences: list[Sentence]
    figures: list[Figure]
    notes: Sequence[tuple[str, list[Sentence]]] = ()


def summarise(findings: Findings) -> Summary:
    summaries = {"topics": _topics, "gaps": _gaps, "match": _match, "assign": _assign}
    headline, sentences, figures, _ = summaries[findings.kind](findings)
    notes: dict[str, list[Sentence]] = (
        {}
        if findings.figures is None
        else {
            "Rating": _rating(findings),
            "Tone": [_tone(findings)],
            "Agreement": _agreement(findings),
            "Over time": _trends(findings),
            "Groups": [_widest_difference(findings)],
            "Base": [[findings.figures.basis]] * (findings.kind == "topics"),
        }
    )
    said = [(heading, [*filter(None, each)]) for heading, each in notes.items() if any(each)]
    return Summary(headline, [*filter(None, sentences)], figures, said)


def _topics(findings: Findings) -> Summary:
    if "changes" in findings.tables:
        return _update(findings)
    counted, found = findings.counted_texts, findings.counted_topics
    themes, texts = findings.themes, count_of(counted, "text")
    fall = f"{texts} {_agree(counted, 'falls', 'fall')} into"
    if findings.counts_mentions:
        headline = f"{texts}, sorted into {count_of(found.height, 'code')}"
        largest = _largest("The most mentioned", found, "topic")
    elif themes is not None:
        headline = f"{fall} {themes.height:,} themes and {found.height:,} topics"
        largest = _largest("The largest", themes, "theme")
    else:
        headline = f"{fall} {count_of(found.height, 'topic')}"
        opening = "The topic" if found.height == 1 else "The largest"
        largest = _largest(opening, found, "topic")
    return Summary(headline, [largest, *_repeats(found.head(_MOST_NAMED))], _base(findings))


def _largest(opening: str, ranked: pl.DataFrame, kind: str) -> Sentence:
    leading = ranked.head(_MOST_NAMED if ranked.height > _MOST_NAMED else 1)
    opening += _agree(leading.height, " is ", " are ")
    return _named(opening, leading, kind, [_percent(share) for share in leading["share"]])


def _base(findings: Findings) -> list[Figure]:
    """The figures on who coded the texts, and on those that the shares leave out."""
    assert findings.figures is not None
    status, figures = findings.shown_labels["status"], []
    if not isnan(nps := findings.figures.overall.get("nps", nan)):
        figures.append((f"{nps:+.0f}".replace("-", "−"), "Net Promoter Score"))
    if (known := findings.figures.coded.by_people) is not None:
        coded = int((known & findings.figures.coded.counted).sum())
        figures += [(f"{coded:,}", "coded by people")] * (coded > 0)
    if unsure := int((status == "unsure").sum()):
        figures.append(
            (_percent(unsure, findings.counted_texts), f"have a doubtful {findings.unit}")
        )
    if aside := int(status.is_in(["empty", "non-answer"]).sum()):
        figures.append((f"{aside:,}", "set aside as empty or non-answers"))
    if excluded := int((status == "excluded").sum()):
        figures.append((f"{excluded:,}", "excluded from the shares"))
    return figures


def _repeats(topics: pl.DataFrame) -> list[Sentence]:
    repeats = topics.drop_nulls("copies")
    rows = zip(_links(repeats, "topic"), *repeats["copies", "count", "repeated_text"], strict=True)
    return [
        ["In ", link, f", {copies:,} of {count_of(count, 'text')} say only “{_short(text)}”"]
        for link, copies, count, text in rows
    ]


def _update(findings: Findings) -> Summary:
    changes = (
        findings.tables["changes"]
        .select("topic", "change", moved=(pl.col("after") - pl.col("before")).abs())
        .join(findings.ranked_topics["topic", "name", "size"], on="topic", maintain_order="left")
        .sort("moved", descending=True, maintain_order=True)
    )
    new, grew, shrank = (changes.filter(change=change) for change in ("new", "grew", "shrank"))
    brought = count_of(new.height, "new topic") if new.height else "no new topic"
    total = len(findings.texts)
    return Summary(
        f"{count_of(total, 'new text')} {_agree(total, 'brings', 'bring')} {brought}",
        [
            _named("New: ", new, "topic", _counts(new["size"])),
            _named("Growing: ", grew, "topic"),
            _named("Shrinking: ", shrank, "topic"),
            [] if grew.height or shrank.height else ["No earlier topic clearly grew or shrank."],
        ],
        _base(findings),
    )


def _gaps(findings: Findings) -> Summary:
    """Until a reader has checked it, a gap is only a candidate, and no share is claimed."""
    assert findings.backlog is not None
    gaps, backlog, labels = findings.gaps, findings.backlog, findings.shown_labels
    confirmed, candidates = (gaps.filter(standing=each) for each in ("confirmed", "candidate"))
    to_check = f"{count_of(candidates.height, 'candidate')} to check"
    if confirmed.height:
        headline = f"{count_of(confirmed.height, 'gap')} confirmed"
        headline += f", and {to_check}" * (candidates.height > 0)
    elif candidates.height:
        headline = f"{count_of(candidates.height, 'possible gap')} in the documents, to check"
    else:
        headline = "No gap found in the documents"

    openings = {
        "write": "Write new articles on ",
        "extend": "Extend an article to cover ",
        "check": "Check next: " if confirmed.height else "Check first: ",
    }
    sentences = []
    for action, opening in openings.items():
        own = pl.concat([confirmed, candidates]).filter(action=action)
        sentences.append(_named(opening, own, "gap", _counts(own["people"], "person", "people")))
    read = labels["checked"].count()
    figures = [(f"{read:,}", f"of {count_of(len(labels), 'text')} read"), _shelf(findings)]
    if findings.shown is None:
        if share := backlog.share:
            interval = f"{_percent(share.low)} to {_percent(share.high)}"
            label = f"aren't fully answered ({interval}, from {share.checks:,} random checks)"
            figures.insert(0, (_percent(share.share), label))
        if backlog.set_aside:
            figures.append((f"{backlog.set_aside:,}", "in other languages, set aside"))
    return Summary(headline, [*sentences, _since(gaps)], figures)


def _since(gaps: pl.DataFrame) -> Sentence:
    if "change" not in gaps.columns or gaps.is_empty():
        return []
    standing = gaps.filter(pl.col("standing") != "dismissed")
    closed, kept, new = (standing.filter(change=each).height for each in ("closed", "open", "new"))
    return [
        f"Since the earlier run, {count_of(closed, 'gap')} closed, {kept:,} stayed open and "
        f"{new:,} {_agree(new, 'is', 'are')} new."
    ]


def _match(findings: Findings) -> Summary:
    total = findings.text_count
    busiest = findings.ranked_documents.filter(pl.col("texts") > 0)
    found = int(busiest["texts"].sum())
    leading = busiest.head(_MOST_NAMED).filter(pl.col("texts") > 1)
    strong = _percent(findings.counted_matches.filter(verdict="strong").height, len(findings.texts))
    opening = f"The most needed {_agree(leading.height, 'is', 'are')} "
    some = "" if found == total else f"{found:,} of "
    return Summary(
        f"{some}{count_of(total, 'text')} {_agree(found, 'has', 'have')} a matching document",
        [_named(opening, leading, "document", _counts(leading["texts"]))],
        [
            (strong, f"{'of a sample ' * findings.is_sample}match strongly"),
            *[(_percent(total - found, total), "match nothing")] * (found < total),
            _shelf(findings),
        ],
    )


def _assign(findings: Findings) -> Summary:
    pairs = findings.counted_matches
    loads = findings.ranked_documents.filter(pl.col("texts") > 0)["texts"].to_list()
    texts, low, high = pairs["position"].n_unique(), min(loads, default=0), max(loads, default=0)
    load = ("" if low == high else f"{low:,} to ") + count_of(high, "text")
    each = count_of(pairs.height // max(texts, 1), "document")
    sentences: list[Sentence] = [[f"Each text has {each}, and each of those has {load}."]]
    if poor := pairs.filter(verdict="none").height:
        shows = f"{count_of(pairs.height, 'pair')} {_agree(poor, 'shows', 'show')}"
        sentences.append([f"{poor:,} of {shows} little in common: check those by hand."])
    strong = _percent(pairs.filter(verdict="strong").height, pairs.height)
    return Summary(
        f"{count_of(texts, 'text')} assigned to {count_of(len(loads), 'document')}",
        sentences,
        [(strong, "of pairs match strongly"), _shelf(findings)],
    )


def _shelf(findings: Findings) -> Figure:
    documents = findings.ranked_documents
    if unused := documents.filter(texts=0).height:
        return (f"{unused:,}", f"of {count_of(documents.height, 'document')} unused")
    return f"{documents.height:,}", _agree(documents.height, "document", "documents")


def _rating(findings: Findings) -> list[Sentence]:
    topics = findings.counted_topics
    if "nps_effect" in topics.columns:
        topics = topics.with_columns(effect="nps_effect", impact="nps_impact")
    if "effect" not in topics.columns:
        return []
    words = {
        True: {"lowers": "Worse", "raises": "Better"},
        False: {"raises": "Worse", "lowers": "Better"},
        None: {"lowers": "Lower", "raises": "Higher"},
    }[findings.high_is_good]
    drivers = topics.filter(pl.col("effect").is_in(list(words)))
    if drivers.is_empty():
        return [[f"No {findings.unit} clearly goes with higher or lower ratings."]]
    drivers = drivers.sort(pl.col("impact").abs(), descending=True, maintain_order=True)
    return [
        _named(f"{word} ratings go with ", drivers.filter(effect=effect), "topic", most=2)
        for effect, word in words.items()
    ]


def _tone(findings: Findings) -> Sentence:
    assert findings.labels is not None and findings.figures is not None
    if "tone" not in findings.labels.columns:
        return []
    counted, weights = findings.figures.coded.counted, findings.figures.comparisons.weights
    weights = counted * (1.0 if weights is None else weights)
    praise, complaints = (
        _percent(weights @ findings.labels["tone"].eq_missing(tone).to_numpy() / weights.sum())
        for tone in ("positive", "negative")
    )
    return [f"About {praise} of the texts praise, and {complaints} complain."]


def _agreement(findings: Findings) -> list[Sentence]:
    if "agreement" not in findings.tables:
        return []
    coded, precision, recall = findings.tables["agreement"]["coded", "precision", "recall"].row(0)
    if coded < _FEWEST_CODED or precision is None or recall is None:
        return []
    overall = (
        f"On rows that it hadn't seen, {_percent(precision)} of gistmap's codes were also the "
        f"person's, and it found {_percent(recall)} of theirs."
    )
    hard = "Some of those rows were picked for being hard, so this errs low."
    return [[overall], [hard] if findings.agreement_errs_low else []]


def _trends(findings: Findings) -> list[Sentence]:
    if findings.figures is None or findings.figures.trends is None:
        return []
    trends = findings.figures.trends.unique("topic")
    within = " and ".join(map(_column, findings.groups_by_column))
    sentences = []
    for trend in ("rising", "falling"):
        moving = findings.ranked_topics.filter(
            pl.col("topic").is_in([*trends.filter(trend=trend)["topic"]])
        )
        opening = f"{trend.title()}{f', allowing for {within}' * bool(within)}: "
        sentences.append(_named(opening, moving, "topic", most=2))
    if within and (
        mixed := trends.filter(pl.col("overall_trend") != "steady", trend="steady").height
    ):
        moves = (
            f"{count_of(mixed, findings.unit)} {_agree(mixed, 'rises or falls', 'rise or fall')}"
        )
        sentences.append([f"{moves} overall, but not after allowing for {within}."])
    elif any(sentences) and not within and findings.kind == "topics":
        sentences.append(["A change in who wrote can cause that too."])
    return sentences


def _widest_difference(findings: Findings) -> Sentence:
    """The topic whose share is most clearly higher in one group, if any is."""
    whole = dict(findings.ranked_topics["topic", "share"].rows())
    higher = [
        table.with_columns(by=pl.lit(by), section=at).filter(difference="higher")
        for at, (by, table) in enumerate(findings.groups_by_column.items())
    ]
    if not any(table.height for table in higher):
        return []
    margin = pl.col("low") - pl.col("topic").replace_strict(whole)
    most = pl.concat(higher).sort(margin, descending=True, maintain_order=True)
    row = most.row(0, named=True)
    [topic] = _links(findings.ranked_topics.filter(topic=row["topic"]), "topic")
    return [
        f"Where {_column(row['by'])} is ",
        Link(_short(row["group"]), f"groups-{row['section']}" if row["section"] else "groups"),
        f", {_percent(row['share'])} of texts are about ",
        topic,
        f", against {_percent(whole[row['topic']])} of all.",
    ]


def _named(
    opening: str,
    table: pl.DataFrame,
    kind: str,
    asides: Sequence[str] = (),
    most: int = _MOST_NAMED,
) -> Sentence:
    """As in "The largest are a (3 texts), b (2) and 4 more." Nothing, if nothing is named."""
    pieces: list[Sentence] = [
        [link, f" ({asides[at]})".replace(" ", "\xa0")] if asides else [link]
        for at, link in enumerate(_links(table, kind))
    ]
    if len(pieces) > most + 1:
        pieces[most:] = [[f"{len(pieces) - most:,} more"]]
    words: Sentence = []
    for at, piece in enumerate(pieces):
        words += [opening if at == 0 else " and " if at == len(pieces) - 1 else ", ", *piece]
    return words and [*words, "."]


def _links(table: pl.DataFrame, kind: str) -> list[Link]:
    key = {"theme": "name", "topic": "topic", "gap": "id", "document": "doc_id"}[kind]
    names = table["title" if kind == "gap" else "name"]
    return [Link(_short(name), kind, id) for name, id in zip(names, table[key], strict=True)]


def _column(name: str) -> str:
    """A survey's columns are whole questions."""
    return f"“{name}”" if len(name) > 24 else name


def _short(words: str) -> str:
    return words[:_LONGEST_LINK] + "…" * (len(words) > _LONGEST_LINK)


def _counts(sizes: pl.Series, singular: str = "text", plural: str = "texts") -> list[str]:
    """Only the first has its noun."""
    return [
        f"{size:,}" + f" {_agree(size, singular, plural)}" * (at == 0)
        for at, size in enumerate(sizes)
    ]


def _agree(subjects: int, singular: str, plural: str) -> str:
    return singular if subjects == 1 else plural


def _percent(part: float, whole: int = 1) -> str:
    """Rounded as the charts round, and never turning a few into none or most into all."""
    value = 100 * part / max(whole, 1)
    if 0 < value < 0.05:
        return "<0.1%"
    if 99.5 <= value < 100:
        return ">99%"
    return f"{value:.1f}%" if 0 < value < 9.95 else f"{int(value + 0.5)}%"
