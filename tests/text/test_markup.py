"""Rich text in a cell gives the words that its reader sees."""

import html
import json

import pytest

from gistmap.text.cleaning import Cleaner

REQUEST = "My card isn't accepted at the dock."
MAIL = """<html xmlns:o="urn:schemas-microsoft-com:office:office"><head><title>Mail</title>
<!--[if gte mso 9]><xml><o:shapedefaults v:ext="edit"/></xml><![endif]-->
<style>p.MsoNormal > a {margin: 0}</style></head><body lang=EN-GB><div class=WordSection1>
<div style="display:none">Preview of this message</div>
<p class=MsoNormal>Hi team,<o:p></o:p></p><p class=MsoNormal>My card isn&#39;t
accepted at <span style='color:red'>the</span>&nbsp;dock.</p><p>Regards,<br>Ada</p></body></html>"""


def cleaned(text):
    return "".join(Cleaner(keep_non_answers=True, masker=None).clean([text]).texts)


@pytest.mark.parametrize(
    "cell",
    [
        MAIL,
        html.escape(MAIL),
        html.escape(html.escape(f'<div dir="ltr"><p>{REQUEST}</p><br></div>')),
        f'<div dir="ltr">{REQUEST}<div class="gmail_signature">ada quill, who rides a lot</div>'
        '</div><div class="gmail_quote"><div>On Mon, 3 Nov 2025, Help &lt;<a href="mailto:'
        'h@x.example">h@x.example</a>&gt; wrote:<br></div><blockquote><p>How was your ride?</p>'
        "<blockquote>Fine, thank you for asking</blockquote></blockquote></div>",
        f'<p>{REQUEST}</p><blockquote type="cite">How was your ride?</blockquote>',
        f"<p>{REQUEST}</p><hr><div><b>From:</b> Help<br><b>Sent:</b> Monday</div><p>Any news?</p>",
        f'<p><at id="0">Help Desk</at> {REQUEST}</p>',
        "## My **card** isn't _accepted_ at [the dock](https://x.example/a_(b)).",
        "- [ ] My `card` isn't accepted at the dock. ![image](https://x.example/a.png)",
        f"<!-- Say what\nhappened -->\n```text\n{REQUEST}\n```",
        f"**Hello team,**\n\n{REQUEST}\n\n_Thanks,_\nAda",
        "h3. My *card* isn't +accepted+ at [the dock|https://x.example].\n!a b.png|thumbnail!",
        "[~accountid:5b10] {color:#ff0000}My {{card}} isn't {*}accepted{*} at the dock.{color}",
        f"{{panel:title=Help|bgColor=#eee}}\n{{noformat}}{REQUEST}{{noformat}}\n{{panel}}[^a.log]",
        "== My '''card''' isn't accepted at [[Docks|the dock]]. ==",
        "[b]My card[/b] isn't accepted at [url=https://x.example]the dock[/url].",
        f"<!here> <@U01ABC|ada> {REQUEST} :pray::skin-tone-3: :+1:",
        "<!subteam^S01|@ops> My *card* isn't accepted at <https://x.example?a=1|the dock>.",
        "<@!8035> My card isn't accepted at the <#C024|dock>. <:sad_bike:4242>",
        json.dumps({"type": "doc", "content": [{"type": "text", "text": REQUEST}]}),
        f"@channel {REQUEST} :white_check_mark:",
    ],
)
def test_markup_goes(cell):
    assert cleaned(cell) == REQUEST


@pytest.mark.parametrize(
    "text",
    [
        "The <div> tag breaks the <table> layout",
        "It costs 2*3 or 4 * 5, and a<b but c>d",
        "std::vector::push_back fails at 10:30:15 on fe80::a:b",
        "my_file_name and C:\\temp\\new.txt aren't found",
        "#1 problem: C++ and C# builds fail on +44 numbers",
        "-5 degrees and the lock froze",
        "a[i] and b[0|1] give {code=3}",
        "Write to <ada@x.example> about this s**t",
        "f*** the fees, f*** the app",
    ],
)
def test_signs_that_are_no_markup_stay(text):
    assert cleaned(text) == text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Why is `<b>x</b>` not bold?", "Why is <b>x</b> not bold?"),
        ("| Dock | Fault |\n|:--|--|\n| Mill Street | stuck |", "Dock | Fault Mill Street | stuck"),
        ("<p>It says:</p><blockquote>Card declined</blockquote>", "It says: > Card declined"),
        ("<p>The &lt;select&gt; box is empty</p>", "The <select> box is empty"),
        ("The <select> box is <b>empty</b> again", "The <select> box is empty again"),
        ("<div class='signature'>My card fails</div>", "My card fails"),
        (":thumbs_up:", "👍"),
    ],
)
def test_what_the_markup_holds_stays(cell, expected):
    assert cleaned(cell).split() == expected.split()
