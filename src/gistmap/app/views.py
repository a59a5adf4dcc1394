"""What the app's page asks to be shown."""

import json
from collections import Counter
from typing import Any

import numpy as np

from gistmap.decisions import Decision
from gistmap.feedback import InputError, count_of
from gistmap.gaps.inbox import search_documents
from gistmap.io.tables.table import as_written
from gistmap.project import Project
from gistmap.report import Findings
from gistmap.report.findings import filtered, filters_of
from gistmap.report.page import MOST_BYTES, page_data
from gistmap.report.texts import readable, shown_columns

_VERDICTS = {"yes": "Answered", "partly": "Partly answered", "no": "Not answered"}
_EDITS = {"rename": "Renamed to", "merge": "Merged into", "themes": "Set the net of"}
_EDITS |= {"drop": "Dropped", "exclude": "Excluded", "include": "Included"}


def version(project: Project) -> dict[str, str]:
    return {"version": str(project.version)}


def view(project: Project, place: str, tab: str, texts: str, filters: str) -> dict[str, Any]:
    """The findings of one question as they now stand, and the texts to read next."""
    # Read first, so that a decision which comes meanwhile makes the page ask again.
    found: dict[str, Any] = {**version(project), "run": project.version[0]}
    questions = [*project.findings()]
    whole = questions[at := int(place) % len(questions)]
    queue = _items(whole, [] if whole.review is None else whole.review.to_dicts())
    if chosen := json.loads(filters):
        narrowed = filtered(whole, chosen)
        questions[at], found["is_empty"] = narrowed or whole, narrowed is None
    quoted = [each["passage"] for item in queue for each in item.get("passages", ())]
    room = MOST_BYTES * (texts == "true")
    data = page_data(questions, at, room, True, quoted)
    return found | {
        "name": project.folder.resolve().name,
        "data": data | {"question": whole.question, "wording": whole.wording},
        "queue": queue,
        "coded": sum(whole.coded or ()),
        "has_tone": project.options.tone,
        "outlook": whole.outlook and whole.outlook._asdict(),
        "filters": [[name, list(values)] for name, values in filters_of(whole).items()],
        "history": _history(project) if tab == "history" else [],
    }


def item(project: Project, place: str, key: str) -> dict[str, Any]:
    """Any row, as the queue would offer it."""
    findings = project.findings()[int(place)]
    return _items(findings, [{"position": _position(project, key)}])[0]


def whole_row(project: Project, key: str) -> dict[str, Any]:
    file, row, words = project.rows.file, _position(project, key), readable(project.findings()[0])
    cells = file.rows(row, row + 1)
    names = [name for name in file.frame.columns if name not in file.text_columns]
    later = [] if file.later is None else file.later[row]
    return {
        "columns": [(as_written(it), words(cells.joined([it])[0])) for it in names],
        "later": [{"is_staff": each["is_staff"], "text": words(each["text"])} for each in later],
    }


def document(project: Project, id: str) -> dict[str, str]:
    corpus = project.inbox.corpus
    return {"text": corpus[corpus.position(id)]}


def search(project: Project, words: str) -> list[dict[str, Any]]:
    return search_documents(project.inbox.corpus, words, project.findings()[0].language)


def _position(project: Project, key: str) -> int:
    for row in np.flatnonzero(project.rows.keys == int(key)):
        return int(row)
    raise InputError("That row is no longer in the project.")


def _items(findings: Findings, review: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each stands alone, since the page holds it while the findings change."""
    rows, labels, words = findings.rows, findings.labels, readable(findings)
    assert rows is not None and labels is not None
    names = dict(findings.tables["topics"]["topic", "name"].rows())
    columns = shown_columns(findings, np.array([each["position"] for each in review], int))
    items = []
    for at, each in enumerate(review):
        label = labels.row(row := each["position"], named=True)
        item = {
            "key": int(rows.keys[row]),
            "id": rows.text_ids[row],
            "text": words(rows.texts[row]),
            "facts": [(it["name"], it["values"][it["of"][at]]) for it in columns],
            "is_random": each.get("is_random"),
        }
        if findings.backlog:
            item["passages"] = each.get("passages") or findings.backlog.passages(row)
            said = {name: label[name] for name in ("answered", "kind") if label["checked"]}
            item |= {"gap_id": each.get("gap_id"), "said": said}
        else:
            own = each.get("topics", [label["topic"], *(label["other_topics"] or ())])
            item["guess"] = [names[id] for id in own if id in names]
            item["suggestions"] = [names[id] for id in each.get("suggestions", ())]
            item["given"] = item["guess"] if findings.coded and findings.coded[row] else None
        items.append(item)
    return items


def _history(project: Project) -> list[dict[str, Any]]:
    """Newest first, in words. An undo shows as a mark on what it undid."""
    questions = {each.question: each for each in project.findings()}
    position = {key: row for row, key in enumerate(project.rows.keys.tolist())}
    entries = []
    for batch in reversed(project.history()):
        first = batch.decisions[0]
        if first.kind in ("undo", "reset") or not (findings := questions.get(first.question)):
            continue
        subjects = {each.subject for each in batch.decisions}
        own = (each for each in batch.decisions if each.question in questions)
        said = Counter(it for each in own for it in _in_words(each, questions[each.question]))
        about = count_of(len(subjects), "row") * (len(subjects) > 1)
        if not about and first.kind != "gap" and first.subject in position:
            about = readable(findings)(findings.texts[position[first.subject]])[:200]
        what = "; ".join(words for words, _ in said.most_common(3)) + "; …" * (len(said) > 3)
        entry = {"number": batch.number, "time": batch.time, "source": batch.source}
        entries.append(entry | {"is_undone": batch.is_undone, "what": what, "about": about})
    return entries


def _in_words(decision: Decision, findings: Findings) -> list[str]:
    match decision.kind, decision.value:
        case ("example", {"codes": codes}) | ("codes" | "column", codes):
            return [f"Coded as {' + '.join(codes)}" if codes else "No code"]
        case "tone", tones:
            return [f"{name} is {tone}" for name, tone in tones.items()]
        case "answered", said:
            return [_VERDICTS[said["verdict"]]]
        case "kind", kind:
            return [f"Kind: {kind}"]
        case "article", id:
            names = dict(findings.ranked_documents["doc_id", "name"].rows())
            return [f"Article: {names.get(id, id)}"]
        case "gap", said:
            title = backlog.need(decision.subject).title if (backlog := findings.backlog) else ""
            verbs = {"dismiss": "Dismissed", "restore": "Restored", "merge": "Merged into"}
            return [f"{verbs.get(said.get('action'), 'Renamed to')} “{title}”"]
        case "edit", record:
            names = dict(findings.tables["topics"]["topic", "name"].rows())
            done = [
                f"{verb} “{names.get(each[0] if isinstance(each, list) else each, 'a code')}”"
                for name, verb in _EDITS.items()
                for each in record.get(name, ())
            ]
            return done or ["Split or regrouped" if "clusters" in record else "Named"]
    return ["Skipped"]
