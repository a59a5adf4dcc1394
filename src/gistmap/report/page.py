"""Put the data, scripts and styles into one HTML file."""

import base64
import hashlib
import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import polars as pl

from gistmap.report import texts
from gistmap.report.findings import Findings
from gistmap.report.layout import describe_map
from gistmap.report.tables import totals

MOST_BYTES = 13_000_000
_LEAST_BYTES_OF_TEXTS = 1_000_000
# The scripts share one scope, and each may use those before it.
_SCRIPTS = """elements place data query charts shares survey gaps texts search sheet navigation
map-view map-labels map map-controls print lists frame"""
_STYLES = "page parts charts gaps survey map texts sheet print"
_PREVIEWED_ROWS = 50


class Report:
    """The page for some findings, one for each question. The same findings give the same bytes."""

    def __init__(self, findings: Findings | Sequence[Findings]) -> None:
        self.findings = [findings] if isinstance(findings, Findings) else list(findings)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self._render().encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        return (
            "<iframe title='Report' sandbox='allow-scripts allow-modals allow-popups' "
            f"style='width:100%;height:80vh;border:0' srcdoc=\"{escape(self._render())}\"></iframe>"
        )

    def _render(self) -> str:
        every, room = self.findings, MOST_BYTES // len(self.findings)
        data = [page_data(every, place, room, False, ()) for place in range(len(every))]
        title = f"{data[0]['source']}: {data[0]['summary']['headline']}"
        script = assets("report", "scripts/{}.js", "file")
        return page(title, script, "", "".join(map(_preview, data)), packed(data))


def page_data(
    questions: Sequence[Findings], place: int, room: int, is_served: bool, quoted: Sequence[str]
) -> dict[str, Any]:
    """The data for one of the questions, in about `room` bytes. With no room it holds no texts.

    `quoted` are any other texts in which the page will mark words.
    """
    findings, wordings = questions[place], [each.wording for each in questions]
    data: dict[str, Any] = {**totals(findings, is_served), "questions": wordings, "place": place}
    # The totals are never thinned, so the texts get the room that they leave.
    left = room and max(room - len(packed(data).encode()), _LEAST_BYTES_OF_TEXTS)
    sample, matches = texts.draw_sample(findings, left)
    data |= texts.describe_matches(sample, matches, [each["doc_id"] for each in data["documents"]])
    if room and findings.figures:
        texts.keep_own_examples(data["topics"], findings, sample)
    quoted = [*quoted, *(each["text"] for each in data["passages"])]
    quoted += [f"{gap['name']} {gap['passage']}" for gap in data["gaps"]]
    evidence = matches["evidence"].list.join(" ")
    words = pl.concat([sample["text"], evidence, pl.Series(quoted, dtype=pl.String)])
    return data | {
        "texts": texts.describe_texts(findings, sample),
        "columns": texts.shown_columns(findings, sample["position"].to_numpy()),
        "stems": texts.stem_lines(words, findings.language),
        "map": describe_map(findings, sample),
    }


def packed(data: object) -> str:
    """JSON for a script element. With no "<" left, no text can close the element."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def page(title: str, script: str, style: str, preview: str, data: str = "") -> str:
    """The page, with a further script and style. One without data may ask its server for that."""
    script = assets("report", "scripts/{}.js", _SCRIPTS) + script
    style = assets("report", "styles/{}.css", _STYLES) + style
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    ) + "; connect-src 'self'" * (not data)
    return Template(assets("report", "{}.html", "page")).substitute(
        policy=policy, title=escape(title), style=style, script=script, data=data, preview=preview
    )


def assets(package: str, pattern: str, names: str) -> str:
    folder = files(f"gistmap.{package}") / "assets"
    return "".join((folder / pattern.format(name)).read_text("utf-8") for name in names.split())


def _preview(data: dict[str, Any]) -> str:
    """The finding and its main table, for a mail program or a drive that runs no scripts."""
    items = data["gaps"] or [each for each in data["topics"] if not each["excluded"]]
    rows = "".join(
        f"<tr><td dir=auto>{escape(item['name'])}<td>{item.get('count', item.get('texts')) or 0:,}"
        f"<td>{item.get('standing', '')}"
        for item in (items or data["documents"])[:_PREVIEWED_ROWS]
    )
    return (
        f"<h1>{escape(data['summary']['headline'])}</h1><p class=note>This preview runs no "
        "scripts. Open the file in a browser for the charts, the map and the search.</p>"
        f"<table><tr><th>Name<th>Texts<th>{rows}</table>"
    )


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
