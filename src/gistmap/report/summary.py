"""The finding in plain words, which opens the page. It claims only what was tested."""

from collections import Counter
from collections.abc import Sequence
from math import isnan, nan
from typing import NamedTuple

import polars as pl

from gistmap.feedback import count_of
from gistmap.report.findings import Findings

_MOST_NAMED = 3
_LONGEST_LINK = 80
_FEWEST_CODED = 20
_IDS = {"theme": "name", "topic": "topic", "gap": "id", "document": "doc_id"}


class Link(NamedTuple):
    """To the sheet of a theme, topic, gap or document."""

    name: str
    kind: str
    id: int | str


Sentence = list[str | Link]


class Summary(NamedTuple):
    """A figure is a value and the words after it. A note is a section's heading and its finding."""

    headline: str
    sentences: list[Sentence]
    figures: list[tuple[str, str]]
    notes: Sequence[tuple[str, list[Sentence]]] = ()


def summarise(findings: Findings) -> Summary:
    summaries = {"topics": _topics, "gaps": _gaps, "match": _match, "assign": _assign}
    headline, sentences, figures, _ = summaries[findings.kind](findings)
    notes: dict[str, list[Sentence]] = {}
    if findings.figures:
        notes = {
            "Rating": _rating(findings),
            "Tone": _tone(findings),
            "Over time": _trends(findings),
            "Groups": _widest_difference(findings),
            "Agreement": _agreement(findings),
            "Base": [[findings.figures.footing]] * (findings.kind == "topics"),
        }
    said = [(heading, [*filter(None, each)]) for heading, each in notes.items() if any(each)]
    return Summary(headline, [*filter(None, sentences)], figures, said)


def _topics(findings: Findings) -> Summary:
    assert findings.figures is not None and findings.labels is not None
    base, statuses = findings.figures.base, dict(findings.labels["status"].value_counts().rows())
    by_people, nps = findings.figures.coded.by_people, findings.figures.overall.get("nps", nan)
    coded = 0 if by_people is None else by_people[findings.figures.coded.counted].sum()
    counts = {
        "coded by people": coded,
        f"with a doubtful {findings.unit}": statuses.get("unsure"),
        "set aside as empty or non-answers": statuses.get("empty", 0)
        + statuses.get("non-answer", 0),
        "excluded from the shares": statuses.get("excluded"),
    }
    figures = [] if isnan(nps) else [(f"{nps:+.0f}".replace("-", "−"), "Net Promoter Score")]
    figures += [(f"{count:,}", label) for label, count in counts.items() if count]
    if "changes" in findings.tables:
        return Summary(*_changes(findings), figures)
    ranked, kind = findings.counted_topics, "topic"
    into = count_of(ranked.height, findings.unit)
    if findings.unit == "topic" and findings.themes is not None:
        ranked, kind, into = findings.themes, "theme", f"{findings.themes.height} themes and {into}"
    leading = ranked.head(_MOST_NAMED if ranked.height > _MOST_NAMED else 1)
    opening = "Most mentioned: " if findings.unit == "code" else "The largest: "
    largest = _named(opening, leading, kind, [*map(_percent, leading["share"])])
    return Summary(f"{count_of(base, 'text')}, sorted into {into}", [largest], figures)


def _changes(findings: Findings) -> tuple[str, list[Sentence]]:
    changes = findings.ranked_topics["topic", "name"].join(findings.tables["changes"], on="topic")
    changes = changes.sort(-(pl.col("after") - pl.col("before")).abs(), "topic")
    new, grew, shrank = (changes.filter(change=change) for change in ("new", "grew", "shrank"))
    brought = count_of(new.height, "new topic") if new.height else "no new topic"
    return f"{count_of(findings.text_count, 'new text')}, with {brought}", [
        _named("New: ", new, "topic", [*map(_percent, new["after"])]),
        _named("Growing: ", grew, "topic"),
        _named("Shrinking: ", shrank, "topic"),
        [] if grew.height or shrank.height else ["No earlier topic clearly grew or shrank."],
    ]


def _gaps(findings: Findings) -> Summary:
    """Until a reader has checked it, a gap is only a candidate, and no share is claimed."""
    assert findings.backlog is not None and findings.labels is not None
    gaps, backlog = findings.gaps, findings.backlog
    confirmed, candidates = (gaps.filter(standing=each) for each in ("confirmed", "candidate"))
    headline = "No gap found in the documents"
    if confirmed.height:
        headline = f"{count_of(confirmed.height, 'gap')} confirmed"
        headline += f", and {candidates.height:,} more to check" * (candidates.height > 0)
    elif candidates.height:
        headline = f"{count_of(candidates.height, 'possible gap')} in the documents, to check"

    openings = {
        "write": "Write new articles on ",
        "extend": "Extend an article to cover ",
        "check": "Check next: " if confirmed.height else "Check first: ",
    }
    sentences = []
    for action, opening in openings.items():
        own = pl.concat([confirmed, candidates]).filter(action=action)
        people = [f"{count:,} {'person' if count == 1 else 'people'}" for count in own["people"]]
        sentences.append(_named(opening, own, "gap", people))
    if "change" in gaps.columns and gaps.height:
        changes = Counter(gaps.filter(pl.col("standing") != "dismissed")["change"])
        since = f"{changes['closed']} closed, {changes['open']} still open and {changes['new']} new"
        sentences.append([f"Since the last run: {since}."])

    read = findings.labels["checked"].count()
    figures = [(f"{read:,}", f"of {count_of(findings.text_count, 'text')} checked")]
    if (share := backlog.share) and not findings.total:
        interval = " to ".join(dict.fromkeys(map(_percent, (share.low, share.high))))
        label = f"aren't fully answered ({interval}, from {share.checks:,} random checks)"
        figures.insert(0, (_percent(share.share), label))
    if backlog.set_aside and not findings.total:
        figures.append((f"{backlog.set_aside:,}", "in other languages, set aside"))
    return Summary(headline, sentences, figures)


def _match(findings: Findings) -> Summary:
    total, busiest = findings.text_count, findings.ranked_documents
    found = int(busiest["texts"].sum())
    leading = busiest.head(_MOST_NAMED).remove(pl.col("texts") < 2)
    counts = [count_of(count, "text") for count in leading["texts"]]
    strong = findings.counted_matches.filter(verdict="strong").height / len(findings.texts)
    return Summary(
        f"A matching document for {found:,} of {count_of(total, 'text')}",
        [_named("The most needed: ", leading, "document", counts)],
        [(_percent(strong), f"{'of a sample ' * (total > len(findings.texts))}match strongly")],
    )


def _assign(findings: Findings) -> Summary:
    pairs = findings.counted_matches
    loads = findings.ranked_documents.filter(pl.col("texts") > 0)["texts"].to_list()
    texts, low, high = pairs["position"].n_unique(), min(loads, default=0), max(loads, default=0)
    load = ("" if low == high else f"{low:,} to ") + count_of(high, "text")
    each = count_of(pairs.height // max(texts, 1), "document")
    strong, poor = (pairs.filter(verdict=verdict).height for verdict in ("strong", "none"))
    figures = [(_percent(strong / max(pairs.height, 1)), "of pairs match strongly")]
    return Summary(
        f"{count_of(texts, 'text')} assigned to {count_of(len(loads), 'document')}",
        [[f"Each text has {each}, and each of those has {load}."]],
        figures + [(f"{poor:,}", "with little in common, to check by hand")] * (poor > 0),
    )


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
    topics = topics.sort(-pl.col("impact").abs(), "topic")
    said = [
        _named(f"{word} ratings go with ", topics.filter(effect=effect), "topic")
        for effect, word in words.items()
    ]
    return said if any(said) else [[f"No {findings.unit} clearly goes with the rating."]]


def _tone(findings: Findings) -> list[Sentence]:
    assert findings.labels is not None and findings.figures is not None
    if "tone" not in findings.labels.columns:
        return []
    weights = findings.figures.coded.counted * findings.figures.best.weights
    praise, complaints = (
        _percent(weights @ findings.labels["tone"].eq_missing(tone).to_numpy() / weights.sum())
        for tone in ("positive", "negative")
    )
    return [[f"About {praise} of the texts praise, and {complaints} complain."]]


def _agreement(findings: Findings) -> list[Sentence]:
    if "agreement" not in findings.tables:
        return []
    coded, precision, recall = findings.tables["agreement"]["coded", "precision", "recall"].row(0)
    overall = (
        f"On rows that it hadn't seen, {_percent(precision or 0)} of gistmap's codes were also the "
        f"person's, and it found {_percent(recall or 0)} of theirs."
    )
    overall += " Some were picked for being hard, so this errs low." * findings.agreement_errs_low
    return [[overall]] * (coded >= _FEWEST_CODED and recall is not None)


def _trends(findings: Findings) -> list[Sentence]:
    """With groups, a trend was tested within them, so a change in who wrote doesn't explain it."""
    if findings.figures is None or (trends := findings.figures.trends) is None:
        return []
    topics = findings.ranked_topics.join(trends.unique("topic"), "topic", maintain_order="left")
    ways = "rising", "falling"
    said = [_named(f"{way.title()}: ", topics.filter(trend=way), "topic") for way in ways]
    is_unexplained = any(said) and not findings.figures.comparisons.groups
    return said + [["A change in who wrote can cause that too."]] * is_unexplained


def _widest_difference(findings: Findings) -> list[Sentence]:
    """The topic whose share is most clearly higher in one group, if any is."""
    if findings.figures is None or (groups := findings.figures.groups) is None:
        return []
    wholes = findings.ranked_topics.select("topic", whole="share")
    higher = groups.filter(difference="higher").join(wholes, "topic", maintain_order="left")
    for row in higher.sort(pl.col("whole") - pl.col("low"), "topic").head(1).to_dicts():
        where = f"Where “{row['by']}” is {row['group'][:_LONGEST_LINK]}, {_percent(row['share'])}"
        link = Link(row["name"][:_LONGEST_LINK], "topic", row["topic"])
        return [
            [f"{where} of texts are about ", link, f", against {_percent(row['whole'])} of all."]
        ]
    return []


def _named(opening: str, table: pl.DataFrame, kind: str, asides: Sequence[str] = ()) -> Sentence:
    """As in "New: a (3 texts), b (2 texts) and 4 more." Nothing, if nothing is named."""
    pieces: list[Sentence] = []
    for at, (name, id) in enumerate(zip(table["name"], table[_IDS[kind]], strict=True)):
        link = Link(name[:_LONGEST_LINK] + "…" * (len(name) > _LONGEST_LINK), kind, id)
        pieces.append([link, f" ({asides[at]})".replace(" ", "\xa0")] if asides else [link])
    if len(pieces) > _MOST_NAMED + 1:
        pieces[_MOST_NAMED:] = [[f"{len(pieces) - _MOST_NAMED:,} more"]]
    words: Sentence = []
    for at, piece in enumerate(pieces):
        words += [opening if at == 0 else " and " if at == len(pieces) - 1 else ", ", *piece]
    return words and [*words, "."]


def _percent(share: float) -> str:
    """Rounded as the charts round, and never turning a few into none or most into all."""
    value = 100 * share
    if 0 < value < 0.05 or 99.5 <= value < 100:
        return "<0.1%" if value < 1 else ">99%"
    return f"{value:.1f}%" if 0 < value < 9.95 else f"{int(value + 0.5)}%"
