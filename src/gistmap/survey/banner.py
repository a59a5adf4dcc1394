"""A banner table for each question: its nets and codes by waves and segments, as a worksheet."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from gistmap.io.output.writing import write_text
from gistmap.survey.comparing import MOST_GROUPS
from gistmap.survey.estimates import LOW_BASE
from gistmap.survey.tables import Figures

INK, GREY, FAINT, PALE = "1F3A5F", "6B7280", "B8C2D0", "E9EEF5"
_HEADING: dict[str, Any] = {"bold": True, "font_color": "#FFFFFF", "bg_color": f"#{INK}"}
_NET = {"bold": True, "bg_color": f"#{PALE}"}
_MEASURES = {"mean_score": ("Mean rating", "0.00"), "nps": ("NPS", "+0;-0;0")}
_NOTES = f"""\
Figures are of those who answered this question. An answer counts once in a net.
A letter marks a share as higher than that column's, beyond chance.
Under each heading, the chance of any false letter is at most 5%.
Low base: an effective base under {LOW_BASE}.
Uncorrected: too few of the column's answers were coded at random to allow for wrong codes."""


class Question(NamedTuple):
    """`mentions` has text_id, name, quote and merit. Only the slides need it."""

    wording: str
    figures: Figures
    mentions: pl.DataFrame = pl.DataFrame()


def add_banners(book: Any, questions: Sequence[Question]) -> None:
    """Add a sheet for each question to an XlsxWriter workbook."""
    for number, (wording, figures, _) in enumerate(questions, 1):
        name = f"Banner {number}" if len(questions) > 1 else "Banner"
        if figures.base:
            _write_banner(book, book.add_worksheet(name), wording, figures)


def _write_banner(book: Any, sheet: Any, wording: str, figures: Figures) -> None:
    """Each column of figures has one for its letters beside it. The total's has its interval."""
    from xlsxwriter.utility import xl_col_to_name

    heads, members = [("", "Total", "")], [sparse.csr_array(figures.coded.counted[None])]
    beside = [[f"{100 * low:.1f}–{high:.1%}" for low, high in figures.totals["low", "high"].rows()]]
    # Only a --period of the user's own can give more columns, and the table of trends has them.
    for split in (each for each in figures.splits if len(each.labels) <= MOST_GROUPS):
        letters = np.array([xl_col_to_name(len(heads) - 1 + at) for at in range(len(split.labels))])
        heads += zip([split.name, *[""] * len(letters)], split.labels, letters, strict=False)
        beside += [[" ".join(letters[it]) for it in each.T] for each in figures.exceeds(split)]
        members.append(split.members)
    columns = sparse.vstack(members, "csr")
    shares, style = figures.best.shares(columns), cache(lambda **look: book.add_format(look))
    row = 0

    def write(at: int, value: Any, **look: Any) -> None:
        if isinstance(value, str) and value:
            write_text(sheet, row, at, value, style(**look))
        else:
            sheet.write(row, at, value if value == value else None, style(**look))

    def line(label: str, cells: Any = (), notes: Any = None, indent: int = 0, **look: Any) -> None:
        nonlocal row
        write(0, label, **look | {"indent": indent, "align": "left", "text_wrap": len(cells) > 0})
        for at, value in enumerate(cells):
            edge = {"left": 1, "left_color": f"#{FAINT}"} if heads[at][0] or not at else {}
            write(1 + 2 * at, value, **{"align": "right"} | look | edge)
            small = {"font_color": "#0072B2" if at else f"#{GREY}", "bold": at > 0, "font_size": 9}
            write(2 + 2 * at, notes and notes[at], **small | look)
        row += 1

    line(wording, bold=True, font_size=14, font_color=f"#{INK}")
    line(figures.footing, font_color=f"#{GREY}")
    names, labels, keys = zip(*heads, strict=True)
    line("", names, align="left", **_HEADING)
    line("", labels, align="center_across", text_wrap=True, **_HEADING)
    line("", keys, [" 95% interval", *[""] * len(keys)], **_HEADING)
    sheet.freeze_panes(row, 1)
    sheet.repeat_rows(row - 3, row - 1)
    line("Unweighted base", columns @ figures.coded.counted.astype(int), num_format="#,##0")
    if figures.comparisons.weights is not None:
        line("Effective base", shares.effective_base[:, 0], num_format="#,##0")
    for label, flags in (("Low base", shares.is_low), ("Uncorrected", ~shares.corrected)):
        if flags.any():
            line(label, np.where(flags[:, 0], "yes", ""), font_color="#B42318")
    for name, means in figures.averages(columns).items():
        line(_MEASURES[name][0], means, num_format=_MEASURES[name][1])
    line("")
    for at, topic, name, theme, number in _in_order(figures).rows():
        look: dict[str, Any] = _NET if topic is None else {"indent": int(bool(theme))}
        label = f"{name} (net)" if topic is None else f"{number or ''}  {name}".strip()
        notes = [f" {each[at]}".rstrip() for each in beside]
        line(label, shares.share[:, at], notes, num_format="0.0%", **look)
    for note in ("", *_NOTES.splitlines()):
        line(note, font_color=f"#{GREY}", font_size=9)
    sheet.set_column(0, 0, 46)
    for at, notes in enumerate(beside):
        sheet.set_column(1 + 2 * at, 1 + 2 * at, 9)
        sheet.set_column(2 + 2 * at, 2 + 2 * at, 2 + max(3, *map(len, notes)))
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.repeat_columns(0)
    sheet.fit_to_pages(1 + len(heads) // 12, 0)


def _in_order(figures: Figures) -> pl.DataFrame:
    """Each net and then its codes: as in the codebook if it numbers them, or the largest first."""
    lines = figures.totals.with_row_index("line").remove(excluded=True)
    rank = pl.col("line") if lines["number"].count() else -pl.col("share")
    of_net = pl.when(pl.col("theme").is_not_null()).then(rank.min().over("theme"))
    order = of_net, "theme", pl.col("topic").is_not_null(), rank, "line"
    return lines.sort(order, nulls_last=True)["line", "topic", "name", "theme", "number"]
