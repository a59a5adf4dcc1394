"""A PDF gives its words whole and in reading order, or is named."""

import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from gistmap import InputError
from gistmap.io import read_documents

LEFT = [
    "A day pass covers any number of",
    "rides that each last for less than",
    "half an hour in all.",
]
RIGHT = ["Helmets are lent at the main", "station to anyone who leaves a", "deposit of ten euros."]


def drawn(*pages, title="", turn=0):
    """Each page is a list of (x, y, text) or (x, y, text, size), drawn in that order."""
    canvas = Canvas(buffer := io.BytesIO())
    canvas.setTitle(title)
    for strings in pages:
        if turn:
            canvas.transform(0, 1, -1, 0, 842, 0)
        for x, y, text, *size in strings:
            canvas.setFontSize(*size or [12])
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def column(lines, x=50, top=700):
    return [(x, top - 14 * at, line) for at, line in enumerate(lines)]


def coded(codes, meanings=None):
    """A page whose font has only codes for glyphs, and a Unicode map if `meanings` are given."""
    pairs = "".join(
        f"<{code:04x}> <{text.encode('utf-16-be', 'surrogatepass').hex()}> "
        for code, text in (meanings or {}).items()
    )
    cmap = f"begincmap {len(meanings or ())} beginbfchar {pairs}endbfchar endcmap"
    content = f"BT /F 12 Tf 50 700 Td <{''.join(f'{code:04x}' for code in codes)}> Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R"
        "/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        "<</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font"
        "/Subtype/CIDFontType2/BaseFont/X/DW 500/FontDescriptor<</FontName/X/Ascent 800"
        f"/Descent -200/FontBBox[0 -200 500 800]>>>>]{'/ToUnicode 6 0 R' * bool(meanings)}>>",
        f"<</Length {len(cmap)}>>stream\n{cmap}\nendstream",
    ]
    body = "".join(f"{at} 0 obj\n{each}\nendobj\n" for at, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def as_seen(glyphs):
    """A page with these glyphs from left to right."""
    return coded(range(1, len(glyphs) + 1), dict(enumerate(glyphs, 1)))


@pytest.fixture
def read(save):
    return lambda content: read_documents(save(content, "x.pdf"))[0]


@pytest.mark.parametrize("turn", [0, 1])
def test_running_heads_go_and_a_sentence_runs_over_the_page(read, turn):
    bodies = [["Bikes wait at docks.", "A rider who finds a dock full gets ex-"]]
    bodies += [["tra time to ride on.", "The lights come on by"], ["themselves at dusk."]]
    pages = [
        [(50, 560, "Rider's handbook"), (400, 560, chapter), *column(body, top=500), (50, 40, foot)]
        for body, chapter, foot in zip(
            bodies,
            ["Docks", "Docks", "Lights"],
            ["p. 7 of 9", "p. 8 of 9", "p. 9 of 9"],
            strict=True,
        )
    ]
    document = read(drawn(*pages, turn=turn))
    assert document.text.split("\n") == [
        "Bikes wait at docks.",
        "A rider who finds a dock full gets extra time to ride on.",
        "The lights come on by themselves at dusk.",
    ]
    assert [document.text[part.start :][:4] for part in document.parts] == ["Bike", "time", "them"]


def test_a_browsers_small_print_goes_though_the_text_comes_close(read):
    bodies = [LEFT + RIGHT, RIGHT + LEFT]
    pages = [
        [
            (24, 713, "1/2/26, 9:30 AM", 8),
            *column(body),
            (24, 619, f"https://velo.example/passes {number}/2", 8),
        ]
        for number, body in enumerate(bodies, 1)
    ]
    assert read(drawn(*pages)).text.split() == " ".join(bodies[0] + bodies[1]).split()


def test_small_print_that_differs_by_page_stays(read):
    notes = ["Not on holidays.", "Cash only."]
    pages = [[*column(LEFT + RIGHT), (50, 619, note, 8)] for note in notes]
    assert all(note in read(drawn(*pages)).text for note in notes)


def test_lines_that_only_look_alike_are_no_running_heads(read):
    pages = [[(50, 780, f"The fee is {fee} euros."), *column(LEFT)] for fee in (5, 12, 30)]
    assert read(drawn(*pages)).text.count("The fee is") == 3


def test_copies_of_a_short_page_keep_their_text(read):
    assert (
        "Ring the bell." in read(drawn(*[[(50, 700, "Ring the bell."), (50, 40, "Ok")]] * 2)).text
    )


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("offset", [0, 6])
def test_columns_that_are_drawn_row_by_row(read, count, offset):
    texts = [LEFT, RIGHT, LEFT][:count]
    columns = [column(it, 20 + 195 * at, 700 - offset * (at % 2)) for at, it in enumerate(texts)]
    title = "Passes and helmets for everyone who rides in the city."
    page = [(20, 740, title), *(each for row in zip(*columns, strict=True) for each in row)]
    assert read(drawn(page)).text.split() == " ".join([title, *map(" ".join, texts)]).split()


def test_a_table_stays_in_rows(read):
    rows = [(f"{name} pass for any bike", f"Costs {name} euros in all") for name in "ABC"]
    page = [
        (x, 700 - 14 * at, it)
        for at, row in enumerate(rows)
        for x, it in zip((50, 300), row, strict=True)
    ]
    assert read(drawn(page)).text.split("\n") == list(map(" ".join, rows))


@pytest.mark.parametrize("is_late", [False, True])
def test_accents_that_are_glyphs_of_their_own(read, is_late):
    start, accent, rest = (50, 700, "Caf"), (70, 700, "´"), (68.7, 700, "e au lait")
    page = [start, rest, accent] if is_late else [start, accent, rest]
    assert read(drawn([*page, (50, 686, "Run `ls` ^ 2.")])).text == "Café au lait\nRun `ls` ^ 2."


@pytest.mark.parametrize(
    ("start", "end", "word"),
    [
        ("sub-", "scription", "subscription"),
        ("three-", "speed", "three-speed"),
        ("app-", "based", "app-based"),
        ("Wi-", "Fi", "Wi-Fi"),
        ("24-", "hour", "24-hour"),
        ("long-", "er", "longer"),
        ("Fahr-", "rad", "Fahrrad"),
        ("dock-", "less", "dock-less"),
        ("high-", "way", "highway"),
    ],
)
def test_a_hyphen_at_a_lines_end(read, start, end, word):
    lines = ["No highway is dock-less.", f"We wrote to you about the {start}", f"{end} last week."]
    assert f"the {word} last" in read(drawn(column(lines))).text


@pytest.mark.parametrize(
    ("glyphs", "text"),
    [
        ([*"موي ", *"30", *" لالخ عفدلا"], "الدفع خلال 30 يوم"),
        ([*"Velo", *" םע םולש"], "שלום עם Velo"),
        ("\ufee1\ufefc\ufeb3", "سلام"),
        (["م", "لا", "س"], "سلام"),
        (["ם", "ו", "של"], "שלום"),
    ],
)
def test_right_to_left_text(read, glyphs, text):
    assert read(as_seen(glyphs)).text == text


def test_a_font_with_no_unicode_map_is_skipped_like_a_scan(read):
    with pytest.raises(InputError, match=r"'x\.pdf' \(its fonts have no Unicode map"):
        read(coded([ord(letter) - 29 for letter in " ".join(LEFT)]))


@pytest.mark.parametrize(
    ("title", "kept"),
    [("Guide to ASP.NET", True), ("Bikes at velo.com", True), ("final2.docx", False)],
)
def test_a_title_is_dropped_only_if_it_is_a_files_name(read, title, kept):
    assert read(drawn(column(LEFT), title=title)).title == (title if kept else None)
