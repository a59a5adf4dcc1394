import io
import json
import zipfile

import docx
import pandas as pd
import polars as pl
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from gistmap import GistmapWarning, InputError
from gistmap.io import output_folder, read_documents

SCAN = object()


def pdf(*pages, **settings):
    """Each page is its lines. One that starts with "# " gets a bookmark."""
    canvas = Canvas(buffer := io.BytesIO(), **settings)
    for lines in pages:
        for number, line in enumerate(lines):
            if line is SCAN:
                canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)
                continue
            canvas.drawString(50, 780 - 14 * number, line.removeprefix("# "))
            if line.startswith("# "):
                canvas.bookmarkPage(line)
                canvas.addOutlineEntry(line[2:], line)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def word(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def short_word(text):
    document = docx.Document()
    document.add_paragraph(text)
    return word(document)


def place(document, words):
    """The file, page and heading under which the words stand."""
    return [part for part in document.parts if part.start <= document.text.index(words)][-1][1:4]


def test_a_nested_folder_of_every_kind(save, tmp_path):
    text = "Return the bike at any café."
    files = {
        "a.txt": text,
        "b/C.MD": "Return the **bike** at [any](https://a.b) café.",
        "b/d/e.htm": "<p>Return the <b>bike</b>\n at any caf&eacute;.</p>",
        "f.docx": short_word(text),
        "g e\u0301.pdf": pdf([text]),
        "h.txt": text.encode("utf-16"),
        "i.txt": text.encode("cp1252"),
    }
    others = {
        ".DS_Store": "hidden",
        ".git/x.md": "hidden",
        "~$f.docx": "a lock",
        "x.png": "not .txt",
    }
    for name, content in (files | dict.fromkeys(others, "x")).items():
        save(content, name)
    with pytest.warns(GistmapWarning) as warnings:
        documents = read_documents(tmp_path)
    assert [each.id for each in documents] == [name.replace("e\u0301", "é") for name in files]
    assert {each.text for each in documents} == {text}
    for name, reason in others.items():
        assert any(name.split("/")[0] in str(it) and reason in str(it) for it in warnings)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("x.pdf", lambda: pdf([SCAN], [SCAN]), "scan"),
        ("x.pdf", lambda: pdf([SCAN, "Scanned with a phone"]), "scan"),
        ("x.pdf", lambda: pdf([]), "no text"),
        ("x.pdf", lambda: pdf(["Secret"], encrypt="password"), "encrypted"),
        ("x.pdf", lambda: pdf(["One"], ["Two"])[:-200], "cut off"),
        ("x.pdf", lambda: b"%PDF-1.4\nnothing\n%%EOF", "damaged"),
        ("x.pdf", lambda: b"<html>Sign in</html>", "not a PDF"),
        ("x.pdf", bytes, "empty"),
        ("x.txt", lambda: b"\xef\xbb\xbf \r\n", "empty"),
        ("x.txt", lambda: bytes(range(256)) * 9, "isn't a text file"),
        ("x.md", lambda: "---\ntitle: Only a title\n---\n", "empty"),
        ("x.html", lambda: "<title>App</title><script>show()</script>", "empty"),
        ("x.docx", lambda: short_word(""), "empty"),
        ("x.docx", lambda: short_word("Text")[:-99], "cut off"),
        ("x.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
    ],
)
def test_a_file_without_text_is_named_and_skipped(save, tmp_path, name, content, reason):
    save(content(), name)
    with pytest.raises(InputError, match=f"no document that can be read.*{name}.*{reason}"):
        read_documents(tmp_path)
    save("Fine.", "good.txt")
    with pytest.warns(GistmapWarning, match=f"Skipped '{name}' .*{reason}"):
        assert [each.id for each in read_documents(tmp_path)] == ["good.txt"]


def test_a_pdf_keeps_pages_and_headings(save):
    wrapped = [
        "A rider who returns the bike to a full station gets fifteen minutes of ex-",
        "tra time, and may then ride on to the next station that has a free dock in",
        "Oslo. Nothing is charged.",
    ]
    pages = [["# Stations", *wrapped], [], ["More on docks.", "# Refunds", "Write to us."]]
    [document] = read_documents(save(pdf(*pages, ["The last word."]), "x.pdf"))
    assert "of extra time" in document.text
    assert "dock in Oslo" in document.text
    assert place(document, "More on") == ("x.pdf", 3, "Stations")
    assert place(document, "last word") == ("x.pdf", 4, "Refunds")


def test_a_pdf_that_only_forbids_copying_is_read(save):
    locked = pdf(["Open to read."], encrypt=StandardEncryption("", "owner", canCopy=0))
    assert read_documents(save(locked, "x.pdf"))[0].text == "Open to read."


def test_the_scanned_pages_of_a_pdf_are_named(save):
    recognised = [SCAN, "This page was scanned, and its words were then recognised."]
    with pytest.warns(GistmapWarning, match=r"x\.pdf: these pages are pictures.*: 2\."):
        [document] = read_documents(save(pdf(["Text."], [SCAN], recognised), "x.pdf"))
    assert place(document, "recognised")[1] == 3


def test_a_word_file_keeps_headings_tables_and_pages(save):
    source = docx.Document()
    source.add_heading("Handbook", 0)
    source.add_paragraph("Un").add_run("locking\tis easy.").bold = True
    source.add_page_break()
    source.add_heading("Prices", 2)
    source.add_table(1, 2).rows[0].cells[1].text = "A day costs 5 €."
    changes = """<w:p {}><w:del><w:r><w:delText>Old </w:delText></w:r></w:del>
        <w:ins><w:r><w:t xml:space="preserve">New </w:t></w:r></w:ins>
        <w:r><w:instrText>PAGEREF x</w:instrText></w:r>
        <w:hyperlink><w:r><w:t>link.</w:t></w:r></w:hyperlink></w:p>"""
    source.element.body.insert(-1, parse_xml(changes.format(nsdecls("w"))))
    [document] = read_documents(save(word(source), "x.docx"))
    assert document.text == "Handbook\nUnlocking is easy.\nPrices\nA day costs 5 €.\nNew link."
    assert document.title == "Handbook"
    assert place(document, "A day") == ("x.docx", 2, "Prices")


def test_a_page_that_ends_inside_a_word_table_counts_once(save):
    source = docx.Document()
    for cell in source.add_table(1, 3).rows[0].cells:
        cell.paragraphs[0].add_run("Cell")._r.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    source.add_paragraph("After.")
    [document] = read_documents(save(word(source), "x.docx"))
    assert place(document, "After")[1] == 2


def test_a_word_files_footnotes_are_read(save):
    path = save(short_word("Body."), "x.docx")
    note = "<w:footnote><w:p><w:r><w:t>Note.</w:t></w:r></w:p></w:footnote>"
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("word/footnotes.xml", f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>")
    assert read_documents(path)[0].text == "Body.\nNote."


@pytest.mark.parametrize("main", ["main", 'div role="main"'])
def test_a_help_page_gives_its_article(save, main):
    page = f"""<!DOCTYPE html><html><head><title>Refunds – Help</title><style>p {{}}</style></head>
    <body><header><h1>Help centre</h1></header><div>We use cookies.</div>
    <{main}><nav><ol><li>Home</ol></nav><h1>Refunds<a class="headerlink">¶</a></h1><!-- draft -->
    <div><p>Ask within <svg><title>icon</title></svg>14&nbsp;days.<p>If x &lt; 3, <i>wait</i>.</div>
    <script>track("<p>")</script><h2>By card</h2><ul><li>Visa<li>Amex</ul>
    <details><summary>More</summary><table><tr><td>Fee<td>None</table></details>
    </{main.split()[0]}><footer>© Bikes</footer></body></html>"""
    [document] = read_documents(save(page, "x.html"))
    lines = ["Refunds", "Ask within 14 days.", "If x < 3, wait.", "By card", "Visa", "Amex", "More"]
    assert (document.title, document.text.split("\n")) == ("Refunds", [*lines, "Fee None"])
    assert place(document, "Amex") == ("x.html", None, "By card")


@pytest.mark.parametrize(
    "page",
    ["<nav>Menu<p>Kept.", "<main></main><p>Kept.", "<main>Kept.", "</div><div>" * 999 + "Kept."],
)
def test_careless_html_hides_nothing(save, page):
    assert read_documents(save(page, "x.html"))[0].text.endswith("Kept.")


def test_a_pages_declared_encoding_counts_against_a_guess_only(save):
    page = '<meta charset="iso-8859-5"><p>Да</p>'
    for encoding in ("iso-8859-5", "utf-8"):
        assert read_documents(save(page, "x.html", encoding))[0].text == "Да"


def test_markdown(save):
    source = (
        "---\r\ntitle: 'Locks'\r\ntags: [a]\r\n---\r\nPress `unlock`,\r\nthen _pull_ ![](x.png)\r\n"
        "\r\nErrors\r\n------\r\n```sh\r\n# E-12\r\n```\r\n| a | b |\r\n|---|---|\r\n| 1 | 2 |\r\n"
    )
    [document] = read_documents(save(source, "x.md"))
    assert document.text == "Locks\nPress unlock, then pull\nErrors\n# E-12\na b\n1 2"
    assert (document.title, place(document, "E-12")[2]) == ("Locks", "Errors")


def test_plain_text_joins_wrapped_lines_only(save):
    text = "Locks\n\nIf the lock stays shut after you have scanned the code,\npull again.\n- a\n- b"
    [document] = read_documents(save(text, "x.txt"))
    assert (document.title, document.text) == ("Locks", text.replace(",\n", ", "))


def test_each_subfolder_as_one_document(save, tmp_path):
    for name in ("ana/1.txt", "ana/old/2.md", "bo/1.txt"):
        save(f"From {name}.", name)
    ana, bo = read_documents(tmp_path, by_folder=True)
    assert (ana.id, bo.id, ana.text) == ("ana", "bo", "From ana/1.txt.\nFrom ana/old/2.md.")
    assert place(ana, "From ana/old")[0] == "ana/old/2.md"
    with pytest.raises(InputError, match="--by-folder needs a folder"):
        read_documents(tmp_path / "bo/1.txt", by_folder=True)


def test_links_in_a_circle_and_our_own_report_are_skipped(save, tmp_path):
    save("Text.", "a.txt")
    with output_folder(tmp_path / "out") as folder:
        (folder / "report.html").write_text("<p>Results</p>")
    try:
        (tmp_path / "loop").symlink_to(tmp_path, target_is_directory=True)
        (tmp_path / "gone.txt").symlink_to(tmp_path / "nowhere")
    except OSError:
        pytest.skip("This account may not make links")
    with pytest.warns(GistmapWarning, match="link") as warnings:
        assert [each.id for each in read_documents(tmp_path)] == ["a.txt"]
    assert [str(it.message)[:26] for it in warnings] == ["Skipped 'gone.txt', 'loop'"]


def test_a_table_of_documents(save):
    path = save([["_id", "title", "text"], ["a", "Locks", "Pull it."], ["b", "Later", ""]])
    with pytest.warns(GistmapWarning, match="Skipped 1 empty row of table.csv: 'b'"):
        [document] = read_documents(path)
    assert (document.id, document.title, document.text) == ("a", "Locks", "Pull it.")
    joined = read_documents(path, column=["title", "text"], id="none")
    assert [(each.id, each.text) for each in joined] == [("1", "Locks\nPull it."), ("2", "Later")]
    with pytest.raises(InputError, match=r"duplicate ids in column 'id': 'a'.*--doc-id"):
        read_documents(save("id,text\na,One\na,Two\n"))


def test_a_help_centres_table_of_html(save):
    path = save([["id", "title", "body"], [1, "Locks", "<p>Pull <b>it</b> hard.</p><p>Go.</p>"]])
    assert read_documents(path)[0].text == "Pull it hard.\nGo."


@pytest.mark.parametrize("kind", ["jsonl", "polars", "pandas", "indexed"])
def test_a_corpus_gives_ids_and_titles_as_a_file_or_a_data_frame(save, kind):
    rows = [
        {"_id": 7, "title": "Locks", "text": "Pull it."},
        {"_id": 9, "title": None, "text": "Go."},
    ]
    source = {
        "jsonl": lambda: save("\n".join(map(json.dumps, rows)), "corpus.jsonl"),
        "polars": lambda: pl.DataFrame(rows),
        "pandas": lambda: pd.DataFrame(rows, index=[5, 2]),
        "indexed": lambda: pd.DataFrame(rows).set_index("_id"),
    }[kind]()
    found = [(each.id, each.title, each.text) for each in read_documents(source)]
    assert found == [("7", "Locks", "Pull it."), ("9", None, "Go.")]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_data_frames_columns_can_be_named(library):
    frame = library.DataFrame({"slug": ["a"], "Title": ["Locks"], "de": ["Zieh."], "en": ["Pull."]})
    [document] = read_documents(frame, column="en", id="slug")
    assert (document.id, document.title, document.text) == ("a", "Locks", "Pull.")
    with pytest.raises(InputError, match="the data frame has no column 'fr'"):
        read_documents(frame, column="fr")
    with pytest.raises(InputError, match="a path or a data frame, not a list"):
        read_documents(["Pull."])


def test_hidden_text_and_positional_tabs_in_word(save):
    source = docx.Document()
    source.styles.add_style("Secret", 2).font.hidden = True
    source.styles.add_style("Remark", 2).base_style = source.styles["Secret"]
    paragraph = source.add_paragraph("Fee")
    paragraph.add_run()._r.append(OxmlElement("w:ptab"))
    paragraph.add_run("draft").font.hidden = True
    paragraph.add_run("ask Bo", "Remark")
    paragraph.add_run("five", "Secret").font.hidden = False
    assert read_documents(save(word(source), "x.docx"))[0].text == "Fee five"


def embedding(save, name, content):
    source = docx.Document()
    source.add_paragraph("Before.")
    part = Part(PackURI(f"/word/{name}"), "application/octet-stream", content, source.part.package)
    relation = source.part.relate_to(part, RELATIONSHIP_TYPE.A_F_CHUNK)
    chunk = parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{relation}"/>')
    source.element.body.insert(-1, chunk)
    source.add_paragraph("After.")
    return save(word(source), "x.docx")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", lambda: "<p>A <b>café</b>.</p>".encode("utf-16")),
        ("a.txt", lambda: "A café.".encode()),
        ("a.docx", lambda: short_word("A café.")),
        (
            "a.mht",
            lambda: (
                b'Content-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html\n'
                b"Content-Transfer-Encoding: quoted-printable\n\n<p>A caf=C3=A9.</p>\n--b--"
            ),
        ),
    ],
)
def test_a_file_that_is_embedded_in_word(save, name, content):
    assert read_documents(embedding(save, name, content()))[0].text == "Before.\nA café.\nAfter."


def test_an_embedded_file_that_cannot_be_read_is_named(save):
    with pytest.warns(GistmapWarning, match=r"x\.docx: the embedded 'a\.rtf' was left out"):
        read_documents(embedding(save, "a.rtf", rb"{\rtf1 Lost.}"))
