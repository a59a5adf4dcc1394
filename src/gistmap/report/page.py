"""Put the data, scripts and styles into one HTML file."""

import base64
import hashlib
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from pathlib import Path

from gistmap.report.columns import LONGEST_TEXT
from gistmap.report.content import packed, page_data
from gistmap.report.findings import Findings
from gistmap.report.summary import summarise

# The scripts share one scope, and each may use those before it.
_SCRIPTS = (
    "elements",
    "data",
    "charts",
    "shares",
    "survey",
    "gaps",
    "draft",
    "edits",
    "review",
    "downloads",
    "texts",
    "query",
    "search",
    "sheet",
    "navigation",
    "map-view",
    "map-labels",
    "map",
    "map-controls",
    "print",
    "sections",
)
_STYLES = ("page", "parts", "charts", "gaps", "survey", "map", "texts", "sheet", "print")


@dataclass(frozen=True, repr=False)
class Report:
    """The page for some findings. The same findings give the same bytes."""

    findings: Findings

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(_render(self.findings).encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        return (
            "<iframe title='Report' "
            "sandbox='allow-scripts allow-downloads allow-forms allow-modals' "
            f"style='width:100%;height:80vh;border:0' srcdoc=\"{escape(_render(self.findings))}\">"
            "</iframe>"
        )


def _render(findings: Findings) -> str:
    import jinja2

    data = page_data(findings)
    json = packed(data)
    script = "\n".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    style = "\n".join(_asset(f"styles/{name}.css") for name in _STYLES)
    template = jinja2.Template(
        _asset("page.html"),
        autoescape=True,
        # It is rendered once, so optimising it costs more than it saves.
        optimized=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page: str = template.render(
        findings=findings,
        summary=summarise(findings),
        data=data,
        longest_text=LONGEST_TEXT,
        packed=json,
        fingerprint=_digest(json),
        script=script,
        style=style,
        policy=(
            f"default-src 'none'; script-src '{_digest(script)}'; "
            f"style-src '{_digest(style)}'; img-src data:; base-uri 'none'; form-action 'none'"
        ),
    )
    return page


def _asset(name: str) -> str:
    return (files("gistmap.report") / "assets" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
