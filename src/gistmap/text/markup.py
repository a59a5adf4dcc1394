"""The words of rich text in a cell: HTML, Markdown, wiki markup, and a chat's codes.

Line breaks and the ">" of quoted lines stay, since boilerplate and templates are found by them.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from gistmap.io.documents.html import blocks_of, parse_html
from gistmap.io.documents.markdown import markdown_text
from gistmap.io.tables.table import plain_cells

# Each alternative starts with a literal, so that the search can skip to those characters.
_ANY_SIGN = re.compile(
    r"\n|<|\*|_|`|\[|\{|\||~~|&(?:lt|amp|#\w++);|:[\w+-]++:|''|!\w|@[hce]|\+(?<= \+)"
)
_OPENING_SIGN = re.compile(r"\s*+(?:[-+#=•☐☑☒]|h\d|bq)")
_ESCAPED = re.compile(
    r"&(?:amp;){0,3}(?:lt|#0?60|#x3[cC]);(?:/\w|(?i:br|p)\b|\w++ [\w-]++=|[!@#]|https?:)"
)
_DEEPEST_ESCAPING = 4
# A bare opening tag may be what the text is about, as in "the <table> tag is ignored".
_HTML = re.compile(r"</\w[\w:]*+>|<(?:br|p|hr) ?/?>|<[\w:]++\s++[\w:-]++=", re.IGNORECASE)
_OPENING_TAG = re.compile(r"\s*+<(?:!doctype|\?xml|[a-z][\w:]*+[\s/>])", re.IGNORECASE)
_LINE_ELEMENT = re.compile(r"<(?:p|div|br|tr|li|body)\b", re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CODE = re.compile(r"```(?>(?:[^`]++|`(?!``))*)```|`[^`\n]++`")
_BARE_TAG = re.compile(r"<(\w++)>")
# An address in brackets, or a comment that is never closed and would hide all that follows.
_NO_TAG = re.compile(r"<(?=[\w.+-]++@|https?://|!--)")
_UNSAID = "at, [class*=signature i], [id*=signature i], [class~=mention], [itemtype$=Mention]"

_EMOJI_CODE = r":(?:[a-z][a-z0-9_+'-]{0,60}+|[+-]1|100):"
# Chats and wikis have no parser in common. Each sign gives way to the words that it captures.
# The first lookahead only saves time.
_SIGNS = re.compile(
    rf"""(?=[c<@\[:{{!hb='+ ])(?:
    (?:\bcc:?[ ])?<(?:@[!&]?\w++|!(?:here|channel|everyone|subteam\^\w++)|a?:\w++:\d++)
        (?:\|[^<>\n]*+)?>
    | <(?:\#\w++|(?:https?|mailto|tel):[^<>|\s]++|!date[^<>|\n]++)\|([^<>\n]*+)> | <\#[A-Z\d]++>
    | (?<!\S)@(?:here|channel|everyone)\b | \[[~^][^\[\]\n]++\]
    | (?<![\w:/])(?>(?:{_EMOJI_CODE})+)(?!\w)
    | \{{(?:code|noformat|quote|color|panel|info|note|tip|warning|expand)(?::[^{{}}\n]*+)?\}}
    | \{{[*_+-]\}} | \{{\{{([^{{}}\n]++)\}}\}}
    | (?<!\w)![^\s!|][^!|\n]{{0,200}}\.(?i:png|jpe?g|gif)(?:\|[^!\n]{{0,200}})?!
    | \[([^\[\]|\n]++)\|(?:https?:|mailto:)[^\[\]\n]++\]
    | \[\[(?=[A-Z])(?:[^\[\]|\n]++\|)?([^\[\]|\n]++)\]\]
    | (?<!\w)\[(?:b|i|u|quote|code)\] | \[(?:url|quote|color|size|font)=[^\[\]\n]*+\]
    | \[/(?:b|i|u|url|quote|code|color|size|font)\]
    | ^[ ]*+(?:h[1-6]|bq)\.[ ] | ^={{2,6}}+([^=\n]++)={{2,6}}+[ ]*+$ | '{{3}}([^\n]{{1,200}}?)'{{3}}
    | (?<!\S)\+(\w[^+\n]*+)(?<!\s)\+(?![\w+])
    )""",
    re.VERBOSE | re.MULTILINE,
)
_FENCE = re.compile(r" *+(?:`{3,}+|~{3,}+) ?[\w+#-]*+ *+$")
_QUOTE = re.compile(r"^(?:[ >]*> ?)?")
_ITEM = re.compile(r"\A[ \t]*+(?:(?:[-+•]|[*#]++|\d\d?[.)])(?:[ \t]++|$))?(?:\[[ xX]\] |[☐☑☒] ?)?")
_TABLE_RULE = re.compile(r"[ :|-]*+")
_INLINE = re.compile(r"(?<![\w*])(?:\*{1,3}|_{1,3}|~~)[^\s*_]|(?<!\w)`|\]\(|\\[*_\[#.-]")
# The parser's time grows faster than a line's length.
_LONGEST_LINE = 4000


def without_markup(text: str) -> str:
    """The text as its reader sees it, but for entities. One with no markup stays as it is."""
    if not (_ANY_SIGN.search(text) or _OPENING_SIGN.match(text)):
        return text
    if text.startswith("{") and "doc" in text:
        text = plain_cells(pl.Series([text]))[0]
    for _ in range(_DEEPEST_ESCAPING):
        if _HTML.search(text) or not _ESCAPED.search(text):
            break
        text = html.unescape(text)
    plain = _COMMENT.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    plain = _without_signs(plain)
    if "<" in plain:
        plain = _html_text(plain)
    plain = "\n".join(_markdown_lines(plain))
    if plain.strip():
        return plain
    if not re.search(_EMOJI_CODE, text):
        # A lone dash is a non-answer, not a list.
        return "" if any(map(str.isalpha, text)) else text
    from rich.emoji import Emoji

    return Emoji.replace(text)


def _without_signs(text: str) -> str:
    return _SIGNS.sub(lambda s: _without_signs(s[s.lastindex]) if s.lastindex else "", text)


def _html_text(text: str) -> str:
    """A paragraph a line. It stays escaped, or `plain_text` would unescape it twice."""
    text = _CODE.sub(lambda code: code[0].replace("<", "&lt;"), text)
    if not _HTML.search(text):
        return text
    if not (_OPENING_TAG.match(text) and _LINE_ELEMENT.search(text)):
        # Among a few tags, line breaks still count, and a tag that is never closed is a word.
        closed = {"br", "hr", "li", "p", *re.findall(r"</(\w+)", text.lower())}
        text = _BARE_TAG.sub(lambda t: t[0] if t[1].lower() in closed else html.escape(t[0]), text)
        text = text.replace("\n", "<br>")
    root = parse_html(_NO_TAG.sub("&lt;", text))
    length = len(root.text().strip())
    for node in root.css(_UNSAID)[::-1]:
        # People type into their signature's box, too.
        if len(node.text().strip()) < length:
            node.decompose()
    for node in root.css("td + td, th + td"):
        node.insert_before(" | ")
    for node in root.css("blockquote:not(blockquote *)"):
        quoted = "".join(f"<p>&gt; {html.escape(block.text)}</p>" for block in blocks_of(node))
        node.replace_with(parse_html(quoted).css("body")[0])
    return "\n".join(block.text for block in blocks_of(root)).replace("<", "&lt;")


def _markdown_lines(text: str) -> Iterator[str]:
    """Read line by line: the parser would join a letter's lines, and take "--" for a heading."""
    is_code = False
    for line in text.split("\n"):
        if _FENCE.match(line):
            is_code = not is_code
        else:
            yield line if is_code or len(line) > _LONGEST_LINE else _markdown_line(line)


@lru_cache(1024)
def _markdown_line(line: str) -> str:
    quoted = _QUOTE.findall(line)[0]
    text = _ITEM.sub("", line[len(quoted) :])
    if text.startswith("|") and text.rstrip().endswith("|"):
        cells = [] if _TABLE_RULE.fullmatch(text) else text.split("|")
        text = " | ".join(filter(None, map(str.strip, cells)))
    if _INLINE.search(text):
        # After a word, nothing is taken for the start of a block.
        text = markdown_text(f"x {text.replace('<', '&lt;')}")[2:]
        text = text.replace("<", "&lt;")
    return quoted + text
