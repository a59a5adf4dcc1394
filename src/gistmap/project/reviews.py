"""Read what a reader wrote in a file: codes for rows, or edits of topics."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gistmap.decisions import Decision
from gistmap.feedback import InputError, count_of, inform, listing, warn
from gistmap.gaps.verdicts import edits_from_table, from_table
from gistmap.io import TableFile, read_table
from gistmap.io.tables.columns import choose_text_columns
from gistmap.project.analysis import Analysis
from gistmap.report import Findings
from gistmap.rows import Rows
from gistmap.survey.mentions import TONES
from gistmap.text.cleaning import Cleaner
from gistmap.topics.coding.review import REVIEW_ROWS
from gistmap.topics.coding.teaching import code_key, read_names, topics_by_name
from gistmap.topics.labelling import Fit
from gistmap.topics.revise.editing import Edits, edits_of
from gistmap.topics.state import State, Topic

REVIEW_COLUMNS = ("text_id", "text", "codes")
_FILE_OPTIONS = ("sheet", "encoding", "separator", "header")


class CodedTable(NamedTuple):
    """A table of codes, with whichever of its rows' ids and texts it has."""

    table: TableFile
    cells: dict[str, list[str]]
    ids: list[str] | None
    texts: list[str] | None

    @property
    def is_review(self) -> bool:
        return all(map(self.table.has, REVIEW_COLUMNS))


def read_decided(path: str | Path, columns: Sequence[str], reading: Mapping[str, Any]) -> TableFile:
    """In a workbook, `columns` pick the sheet."""
    layout = {name: reading[name] for name in _FILE_OPTIONS if name in reading}
    if not (table := read_table(path, columns=columns, **layout)).frame.height:
        raise InputError(f"{table.name} has no rows.")
    return table


def coded_table(
    table: TableFile, coded: Sequence[str], text_columns: Sequence[str], id_column: str | None
) -> CodedTable:
    """The texts are in `text_columns` if the table has those. A review calls them `text`."""
    coded = coded or list(filter(table.has, ("codes", "code")))[:1]
    if not coded:
        raise InputError(
            f"{table.name} has no column called `codes`. Name the column of codes with --coded. "
            f"Its columns are {listing(table.frame.columns, 20)}."
        )
    id_column = next(filter(table.has, ["text_id", id_column or "id"]), None)
    named = text_columns if all(map(table.has, text_columns)) else ()
    columns = [each for name in named or filter(table.has, ["text"]) for each in table.find(name)]
    if not columns and id_column != "text_id":
        columns = choose_text_columns(table, id_column, False)
    if both := [name for name in coded if set(table.find(name)) & set(columns)]:
        raise InputError(
            f"{listing(both)} is read both as the texts and as their codes. Name the texts' column "
            "with --column, and that of the codes with --coded."
        )
    ids = table.column(id_column) if id_column else None
    cells = {name: table.column(name) for name in coded}
    return CodedTable(table, cells, ids, table.joined(columns) if columns else None)


def taught_by(
    found: TableFile,
    analysis: Analysis,
    memory: Mapping[str, Any],
    coded: Sequence[str],
    confirm: bool,
    text_columns: Sequence[str] | None,
) -> list[Decision]:
    """The decisions in a table. One question's part of a review that is untouched is left out."""
    if analysis.inbox is not None and not (coded or found.has("codes")):
        rows, texts = analysis.rows, found.column("text") if found.has("text") else None
        places = rows.find(found.column("text_id"), texts, analysis.inbox.texts.__getitem__)
        keys = [None if place is None else int(rows.keys[place]) for place in places]
        return from_table(found, keys, analysis.inbox)
    decisions, untouched = [], []
    for tag, part in by_question(found, analysis.wordings).items():
        frame = analysis.frames[tag]
        if frame.model.kind == "TSCTM":
            raise InputError("A TSCTM model can't be taught. Fit the default method, with --coded.")
        rows = analysis.rows_of(frame.column)
        columns = text_columns or rows.file.text_columns
        table = coded_table(part, coded, columns, rows.file.id_column)
        mark = table.is_review and fingerprint(table.ids or (), part.column("codes"))
        if not confirm and mark in memory["reviews"]:
            untouched.append(rows.wording)
        else:
            topics = [Topic(0, name, former_names=old) for name, old in memory["topics"][tag]]
            decisions += code_decisions(table, rows, topics, tag, analysis.options.mask)
    if untouched and not decisions:
        raise refuse_untouched(found.name)
    if untouched:
        warn(f"Nothing was changed under {listing(untouched)}, so those rows count for nothing.")
    if not decisions:
        raise InputError(f"No row has both a text and a code. Fill in some rows of {found.name}.")
    return decisions


def tones_in(found: TableFile, findings: Sequence[Findings]) -> list[Decision]:
    """The decisions in a corrected table of mentions."""
    of_tag = {each.question: each for each in findings}
    parts = by_question(found, {tag: each.wording for tag, each in of_tag.items()})
    decisions = [each for tag, part in parts.items() for each in tone_decisions(part, of_tag[tag])]
    if not decisions:
        raise InputError(f"{found.name} changes no tone. Correct some in its column `tone`.")
    return decisions


def edited_by(
    path: str | Path | None, edits: Edits, analysis: Analysis, log: Sequence[Decision]
) -> list[Decision]:
    """The decisions in a table of edits, or else in `edits`. A recut applies to every question."""
    asked = {tag: edits for tag in analysis.frames if edits != Edits()}
    if len(asked) > 1 and edits != Edits(n_topics=edits.n_topics):
        raise InputError("The project has several questions. Give the edits as a table.")
    if path is not None:
        found = read_decided(path, ["id"] if analysis.inbox else ["topic", "name"], {})
        if analysis.inbox and not found.has("topic"):
            return edits_from_table(found, analysis.inbox, log)
        for tag, part in by_question(found, analysis.wordings).items():
            ids = analysis.fit(tag, log).state.ids.tolist()
            asked[tag] = edits_of(part, ids)._replace(n_topics=edits.n_topics)
    return [analysis.edit(tag, each, log) for tag, each in asked.items()]


def code_decisions(
    coded: CodedTable, rows: Rows, topics: Sequence[Topic], tag: str, mask: bool
) -> list[Decision]:
    """Each filled row is a person's word. One that isn't in the project is kept as an example."""
    decisions, blank = [], 0
    readable = Cleaner(masker=rows.masker if mask else None).readable
    places = rows.find(coded.ids, coded.texts, lambda row: readable(rows.texts[row]))
    names = read_names(topics, coded.cells)
    for row, (place, codes) in enumerate(zip(places, names, strict=True)):
        if codes is None:
            continue
        text = rows.texts[place] if place is not None else coded.texts and coded.texts[row]
        if text is None:
            raise InputError(
                f"{coded.table.where(row)}: no one row of the project has this id. Correct it, or "
                "add the row's text in a column `text`. Nothing was recorded."
            )
        if not text or not text.strip():
            blank += 1
        elif place is None:
            example = {"text": text, "codes": codes}
            decisions.append(Decision("example", None, example, question=tag))
        else:
            decisions.append(Decision("codes", int(rows.keys[place]), codes, question=tag))
    if blank:
        warn(f"Leaving out the codes of {count_of(blank, 'row')} with no text.")
    if examples := sum(each.kind == "example" for each in decisions):
        inform(f"{count_of(examples, 'coded text')} not among the project's rows will only teach.")
    return decisions


def by_question(table: TableFile, wordings: Mapping[str, str]) -> dict[str, TableFile]:
    """Each question's rows of the table, by its tag. `wordings` maps the tags to their names."""
    if len(wordings) == 1:
        return dict.fromkeys(wordings, table)
    tags = {" ".join(wording.casefold().split()): tag for tag, wording in wordings.items()}
    remedy = f"Give each row one of {listing(wordings.values(), 20)} in a column `question`."
    if not table.has("question"):
        raise InputError(f"The project has several questions. {remedy}")
    found = [tags.get(" ".join(cell.casefold().split())) for cell in table.column("question")]
    if None in found:
        raise InputError(f"{table.where(found.index(None))}, names no question of ours. {remedy}")
    masks = {tag: [each == tag for each in found] for tag in wordings if tag in found}
    return {tag: table.filter(kept) for tag, kept in masks.items()}


def fingerprint(ids: Iterable[str], cells: Iterable[str]) -> int:
    """The same for a review that was only sorted, or saved by a spreadsheet."""
    rows = sorted(" ".join(f"{id} {cell}".split()) for id, cell in zip(ids, cells, strict=True))
    return zlib.crc32("\n".join(rows).encode())


def remember(analysis: Analysis, findings: Sequence[Findings]) -> None:
    """Remember each review that is written, so that it is known if it comes back untouched."""
    tables = (each.tables.get("review") for each in findings)
    coded = (each for each in tables if each is not None and "codes" in each.columns)
    marks = {fingerprint(each["text_id"], each["codes"]) for each in coded}
    analysis.memory["reviews"] = sorted(marks.union(analysis.memory.get("reviews", ())))


def refuse_untouched(name: str) -> InputError:
    return InputError(
        f"{name} holds gistmap's own guesses, unchanged, so nothing was recorded. If you corrected "
        "another copy, teach from that one. If you checked them and all are right, add --confirm."
    )


def are_guesses(coded: CodedTable, model: State) -> bool:
    """A saved model keeps no record of its reviews, so it is asked again."""
    if not coded.is_review or coded.texts is None or len(coded.texts) < REVIEW_ROWS:
        return False
    names = {topic.id: topic.name for topic in model.topics}
    labels = Fit.of(model, model.cleaner.clean(coded.texts)).texts["topic", "other_topics"]
    rows = zip(coded.table.column("codes"), *labels, strict=True)
    guessed = ((cell, [topic, *others]) for cell, topic, others in rows if topic is not None)
    return all(cell == "|".join(names[each] for each in topics) for cell, topics in guessed)


def tone_decisions(table: TableFile, findings: Findings) -> list[Decision]:
    """The tones that a person changed in a copy of mentions.csv."""
    fit, rows, now = findings.fit, findings.rows, findings.tables.get("mentions")
    assert fit is not None and rows is not None
    ids, names = topics_by_name(fit.state), {topic.id: topic.name for topic in fit.state.topics}
    shown = {} if now is None else {(id, name): tone for id, name, _, tone, _ in now.iter_rows()}
    changed: dict[int, dict[str, str]] = {}
    places = rows.find(table.column("text_id"), None)
    cells = zip(places, table.column("name"), table.column("tone"), strict=True)
    for line, (place, written, cell) in enumerate(cells):
        if not (tone := cell.strip().lower()):
            continue
        if tone not in TONES:
            fault = f"{cell!r:.40} is no tone. Write positive, neutral or negative"
        elif place is None:
            fault = "no one row of the project has this text_id. Correct it"
        elif code_key(written) not in ids:
            fault = f"the project has no code {written!r:.60}. To change codes, teach a review"
        else:
            name = names[ids[code_key(written)]]
            if shown.get((rows.text_ids[place], name), tone) != tone:
                changed.setdefault(int(rows.keys[place]), {})[name] = tone
            continue
        raise InputError(f"{table.where(line)}: {fault}. Nothing was recorded.")
    return [
        Decision("tone", key, tones, question=findings.question) for key, tones in changed.items()
    ]
