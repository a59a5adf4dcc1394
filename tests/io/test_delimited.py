"""CSV, TSV and plain lines, as people and their programs save them."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import read_table, read_texts

HEADER = ["id", "created", "message"]
ROWS = [
    ["1", "2024-03-01", "The café's card reader, again, was off"],
    ["2", "2024-03-02", 'It says "locked"; it isn\'t'],
    ["3", "2024-03-02", "Two lines\nin one cell"],
    ["4", "2024-03-05", "Charged 12,50 € twice – why?"],
]
SENTENCES = [
    "The app is slow, and it crashes",
    "I paid 1,000 euros",
    "Great service",
    "Well, no, not really, thanks",
    "Where is my bike?",
]


def cells(path, **options):
    table = read_table(path, **options)
    return [table.frame.columns, *map(list, table.frame.fill_null("").iter_rows())]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_separators_line_ends_and_encodings_read_the_same(save, delimiter, ending, encoding):
    quoting = int(ending == "\r")
    rows = [HEADER, *ROWS]
    path = save(
        rows, encoding=encoding, delimiter=delimiter, lineterminator=ending, quoting=quoting
    )
    assert cells(path) == rows


@pytest.mark.parametrize("hint", ["sep=;\r\n", '"sep=;"\n', "\ufeffSEP=;\n", "sep=;;;\n"])
def test_excels_separator_line_is_no_row(save, hint):
    body = save([HEADER, *ROWS], delimiter=";").read_bytes()
    assert cells(save(hint.encode() + body)) == [HEADER, *ROWS]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.csv.gz", gzip.compress),
        ("t.csv", gzip.compress),
        ("t.csv.bz2", bz2.compress),
        ("t.csv.xz", lzma.compress),
        ("t.zip", lambda data: zipped(**{"out/t.csv": data, "__MACOSX/out/._t.csv": "x"})),
        ("t.zip", lambda data: zipped(**{"README.txt": "An export", "t.csv": data})),
        ("t.xls", bytes),
        ("t.txt", bytes),
        ("no suffix", bytes),
        ("réponses [1].CSV", bytes),
    ],
)
def test_content_decides_the_format(save, name, pack):
    assert cells(save(pack(save([HEADER, *ROWS]).read_bytes()), name)) == [HEADER, *ROWS]


def test_standard_input(save, monkeypatch):
    packed = gzip.compress(save([HEADER, *ROWS]).read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert cells("-") == [HEADER, *ROWS]


@pytest.mark.parametrize(
    "above",
    [
        [[], []],
        [["Support messages"]],
        [["Support messages", "", ""], ["", "", ""]],
        [["Messages, March 2024"], ["Exported by Ana on 3 April"], []],
        [["Report:", "Open messages"], ["Date:", "2024-04-03"], []],
        [["Report", "Open messages", ""], ["Rows", "4", ""]],
        [["# written by the exporter"], ["# version 2"]],
        [["Ticket", "", "Content"]],
        [["Feedback"], []],
        [["Comments", "", ""]],
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_rows_above_the_header_are_left_out(save, above, delimiter, said):
    assert cells(save([*above, HEADER, *ROWS], delimiter=delimiter)) == [HEADER, *ROWS]
    assert "--header" in said.text


def test_an_unquoted_title_with_commas_above_semicolons(save):
    body = save([HEADER, *ROWS], delimiter=";").read_bytes()
    assert cells(save(b"Messages, all plans, March\n\n" + body)) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [[row[2], "billing"] for row in ROWS],
        [[label, row[2]] for label, row in zip(["ham", "spam", "ham", "ham"], ROWS, strict=True)],
        [[f"T-{row[0]}", row[2]] for row in ROWS],
        [["1", "Great"], *(row[::2] for row in ROWS[1:])],
        [["1", "", ""], *ROWS[1:]],
        [["question", "Where is it"], *([kind, SENTENCES[0]] for kind in ["bug", "question"] * 3)],
        [[name, row[2]] for name, row in zip(["Ana", "Bo", "Cy", "Di"], ROWS, strict=True)],
    ],
)
@pytest.mark.parametrize("delimiter", ",\t")
def test_without_a_header_no_row_is_lost(save, rows, delimiter):
    assert cells(save(rows, delimiter=delimiter))[1:] == rows


@pytest.mark.parametrize(
    "header",
    [
        ["Nummer", "Eingang", "Anliegen"],
        ["编号", "日期", "留言"],
        ["", "When did you ride?", "Please tell us what we could do better next time"],
        ["0", "1", "2"],
        ["Q1", "Q2", "Q3"],
    ],
)
def test_unfamiliar_names_are_a_header(save, header):
    assert cells(save([header, *ROWS]))[1:] == ROWS


@pytest.mark.parametrize("delimiter", ";\t")
def test_decimal_commas_under_a_question_with_a_comma(save, delimiter):
    rows = [["Betrag", "Why, in a few words?"], ["39,50", "Too dear"], ["41,50", "Fine by me"]]
    assert cells(save(rows, delimiter=delimiter)) == rows


def test_a_single_row_of_data(save):
    assert read_texts(save("T-98;The lock is stuck again today")).texts[0].startswith("The lock")


@pytest.mark.parametrize("question", ["What could we improve?", "Any other comments?"])
def test_a_question_over_one_column_is_its_name(save, question):
    assert read_texts(save("\n".join([question, *SENTENCES]))).texts == SENTENCES
    for first in (
        "Why is the app so slow?",
        "Can you fix the brakes?",
        "Where do I send feedback?",
    ):
        assert read_texts(save("\n".join([first, *SENTENCES]))).texts == [first, *SENTENCES]


def test_remarks_above_one_column(save):
    assert read_texts(save("# Exported: today\nComment\nToo slow\n")).texts == ["Too slow"]


@pytest.mark.parametrize("content", ["id,text\n1,Slow", '{"id": 1, "text": "Slow"}'])
def test_a_code_fence_is_no_row(save, content):
    assert read_texts(save(f"```csv\n{content}\n```")).texts == ["Slow"]


def test_the_header_option_overrides_the_guess(save):
    path = save([HEADER, *ROWS])
    assert cells(path, header="none")[1:] == [HEADER, *ROWS]
    assert cells(path, header=2) == ROWS
    with pytest.raises(InputError, match="--header 9: no header starts at that line"):
        read_table(path, header=9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("quoting", [0, 1])
def test_files_joined_end_to_end_have_one_header(save, encoding, quoting, said):
    halves = (
        save([HEADER, *rows], encoding=encoding, quoting=quoting).read_bytes()
        for rows in (ROWS[:2], ROWS[2:])
    )
    assert cells(save(b"".join(halves))) == [HEADER, *ROWS]
    assert "1 repeated header row" in said.text


@pytest.mark.parametrize(
    "rows",
    [
        [[*row, ""] for row in [HEADER, *ROWS]],
        [HEADER, *([*row, ""] for row in ROWS)],
        [[*HEADER, "", ""], *ROWS],
        [HEADER, ROWS[0], [*ROWS[1], "", ""], *ROWS[2:]],
        [["", *row] for row in [HEADER, *ROWS]],
        [HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], ["", "", ""], []],
    ],
)
def test_stray_separators_and_blank_rows_invent_nothing(save, rows):
    assert cells(save(rows)) == [HEADER, *ROWS]


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t.tsv"])
@pytest.mark.parametrize("header", ["", "text\n", "Comments\n"])
@pytest.mark.parametrize(
    "texts",
    [
        SENTENCES,
        SENTENCES[1:],
        SENTENCES[:1],
        ["Hello, my bike is stuck", "Hi, I was charged twice", "Sorry, where is the dock"],
        ["Slow; very slow", "Cheap; but broken", "Fine; thanks"],
        ["too slow,too dear", "I like it", "the dock was full", "bad app,bad bikes,bad all"],
        ["Yes, the text is too small", "No, thanks", "Price, service, quality"],
        ["Question, how do I pay?", "The lock is stuck", "I like it, mostly"],
        ["[urgent] the lock is stuck", "{name} shows in the e-mail"],
        ["车锁坏了,无法还车", "很好", "太贵了,而且车很少,不推荐", "客服态度不错"],
    ],
)
def test_one_column_of_unquoted_sentences(save, name, header, texts):
    assert read_texts(save(header + "\n".join(texts), name)).texts == texts


def test_a_writers_own_quotes_survive_in_plain_lines(save):
    texts = ['"Locked" is all it says', '"Never again"', '"An open quote', 'A 26" wheel']
    assert read_texts(save("\n".join(texts), "t.txt")).texts == texts


def test_a_spreadsheets_single_column_keeps_its_empty_cells(save):
    texts = ["One, with a comma", "", "Two\nlines", 'Say "hi"']
    assert read_texts(save([["text"], *([text] for text in texts)])).texts == texts
    assert read_texts(save("text\nOne\n\nTwo\n\n\n")).texts == ["One", "", "Two"]


def test_unquoted_commas_in_a_tables_sentences(save):
    lines = [f"{number},{text},basic" for number, text in enumerate(SENTENCES[::2] * 2)]
    with pytest.warns(GistmapWarning, match="line 2, has unquoted separators"):
        table = read_texts(save("\n".join(["id,text,plan", *lines])))
    assert (table.texts, set(table.column("plan"))) == (SENTENCES[::2] * 2, {"basic"})


def test_a_row_with_too_many_cells_is_named(save):
    with pytest.raises(InputError, match=r"line 3, has 4 cells.*3 columns"):
        read_table(save("id,text,plan\n1,Fine,a\n2,slow,dear,b\n3,Good,c\n"))


def test_a_quote_that_never_closes_swallows_no_row(save):
    path = save('id,text\n1,"It broke\n2,Fine\n3,"Slow, but fine"\n4,A 26" wheel\n')
    with pytest.warns(GistmapWarning, match="line 2, has a quote that is never closed"):
        assert read_texts(path).texts == ['"It broke', "Fine", "Slow, but fine", 'A 26" wheel']


@pytest.mark.parametrize(
    "content",
    [
        'id, text\n1, "Slow, ""very"" slow"\n2, Fine\n',
        'id,text\n1,"Slow, \\"very\\" slow"\n2,Fine\n',
        'id,text\n1,"Slow, ""very"" slow"\n2,Fine\n\x1a',
        'id\ttext\n1\tSlow, "very" slow\n2\tFine',
    ],
)
def test_other_habits_of_quoting(save, content):
    assert read_texts(save(content)).texts == ['Slow, "very" slow', "Fine"]


def test_quotes_that_are_not_doubled_stay_in_the_text(save):
    with pytest.warns(GistmapWarning, match="line 2, has unquoted separators"):
        file = read_texts(save('id,text\n1,"Slow, "very" slow"\n2,Fine\n'))
    assert file.texts == ['"Slow, "very" slow"', "Fine"]


@pytest.mark.parametrize("total", [["Total", "", "7"], ["", "Grand total:", "1,207.50"]])
def test_a_last_row_of_totals_is_no_text(save, save_workbook, small_blocks, said, total):
    rows = [["id", "text", "score"], ["1", "Total", "3"], ["2", "Total rip-off", "4"]]
    for path in (save([*rows, total, []]), save_workbook(Data=[*rows, [], total])):
        assert cells(path) == rows
    assert "holds totals" in said.text
    assert cells(save([*rows, ["Total", "It is a mess", "1"]]))[-1][1] == "It is a mess"
    assert read_texts(save("text\nSlow\nTotal")).texts == ["Slow", "Total"]


def test_raw_tab_separated_quotes_join_no_rows(save):
    texts = ['"Locked, it says', "Fine", 'The wheel is 26"', "Good", '"No" it says']
    path = save("id\ttext\n" + "".join(f"{at}\t{text}\n" for at, text in enumerate(texts)), "t.tsv")
    assert read_texts(path).texts == texts


def test_cells_stay_text(save):
    values = ["NA", "null", "007", "1e5", "12345678901234567890", "1.50", " x ", "#N/A", "a\0b"]
    assert read_texts(save([["id", "text"], *enumerate(values)])).texts == values


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Die Tür ließ sich nicht öffnen"),
        ("cp1252", "¿Dónde está mi bicicleta, señor?"),
        ("cp1252", "It’s “fine” – really…"),
        ("cp1252", "Não consigo abrir, é uma situação difícil"),
        ("cp1252", "£5"),
        ("mac_roman", "Die Tür ließ sich nicht öffnen, très gênant"),
        ("cp1250", "Nie mogę odblokować roweru, proszę o pomoc, łańcuch spadł"),
        ("cp1254", "Bisikletin kilidi açılmıyor, lütfen yardım edin, teşekkürler"),
        ("cp1251", "Не могу разблокировать велосипед, помогите пожалуйста"),
        ("cp1253", "Δεν μπορώ να ξεκλειδώσω το ποδήλατο, παρακαλώ βοηθήστε"),
        ("cp1256", "لا أستطيع فتح قفل الدراجة، الرجاء المساعدة في حل المشكلة"),
        ("gb18030", "我的自行车无法解锁，请帮我处理一下这个问题，谢谢"),
        ("big5", "我的自行車無法解鎖，請幫我處理一下這個問題，謝謝"),
        ("cp932", "自転車のロックが解除できません。対応をお願いします"),
        ("cp949", "자전거 잠금이 해제되지 않습니다. 도와주세요"),
        ("utf-16-le", "我的自行车无法解锁，请帮我处理一下这个问题"),
        ("utf-32", "Fine 🚲"),
    ],
)
def test_older_encodings_are_found_and_announced(save, encoding, text, said):
    assert read_texts(save([["id", "text"], [1, text]], encoding=encoding)).texts == [text]
    assert "--encoding" in said.text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, small_blocks, encoding):
    start = "id,text\n" + "".join(f"{at},plain words\n" for at in range(500))
    assert read_texts(save(start + "500,café\n", encoding=encoding)).texts[-1] == "café"


def test_bytes_that_break_the_files_encoding_are_reported(save):
    path = save(("text\n" + "café\n" * 20_000).encode() + "naïve\n".encode("cp1252"))
    with pytest.warns(GistmapWarning, match="Some bytes of table.csv are no text"):
        assert read_texts(path).texts[-2:] == ["café", "na\ufffdve"]


def test_the_encoding_and_separator_options(save):
    path = save("text~n\nЖук~1\n", encoding="koi8_r")
    assert read_texts(path, encoding="koi8_r", separator="~").texts == ["Жук"]
    assert read_texts(save("a,b\nc,d\n"), separator="none").texts == ["a,b", "c,d"]
    with pytest.warns(GistmapWarning, match="no text and became �"):
        assert read_texts(save(b"text\n\xe9t\xe9"), encoding="utf-8").texts == ["�t�"]
    for option in ("encoding", "separator"):
        with pytest.raises(InputError, match=f"--{option}"):
            read_texts(path, **{option: "klingon"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no texts"),
        (b"\xef\xbb\xbf\r\n \r\n", "no texts"),
        (b"id,text\n", "no texts"),
        (b"%PDF-1.7\n", "is a PDF, not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "isn't a text file"),
        (gzip.compress(b"text\n" * 999)[:-9], "cut off"),
        (gzip.compress(gzip.compress(b"text")), "is an archive"),
        (zipped(**{"a.csv": "x", "b.csv": "y"}), "holds 'a.csv', 'b.csv'"),
        (zipped(**{"word/document.xml": "x"}), "a Word document"),
        (b"PAR1\x15\x04", "Parquet file that is cut off"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "isn't a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_gets_its_reason(save, content, message):
    with pytest.raises(InputError, match=message):
        read_texts(save(content))


def test_a_wrong_path_gets_a_suggestion(save, tmp_path):
    save("text\nHello", "tickets.csv")
    with pytest.raises(InputError, match=r"Did you mean .*tickets\.csv"):
        read_texts(tmp_path / "ticket.csv")
    with pytest.raises(InputError, match="is a folder with no table"):
        read_texts(save("<p>Hello", "pages/a.html").parent)


def test_a_spaced_separator_after_quoted_cells(save):
    rows = '"May 3, 2024", More racks near the door\n"May 4, 2024", The dock was full again\n'
    table = read_table(save("When, What should we change?\n" + rows))
    assert table.column("When") == ["May 3, 2024", "May 4, 2024"]


def test_a_named_column_shows_that_spaced_commas_are_separators(save):
    rows = "Visitor, The dock was full again\nCommuter, More racks near the door\n"
    path = save("Rider, What should we change first?\n" + rows)
    texts = read_texts(path, column="What should we change first?").texts
    assert texts == ["The dock was full again", "More racks near the door"]
