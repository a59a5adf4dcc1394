"""The paragraphs and headings of Markdown, and of the dialects of documentation sites.

Outside code, what MDX, MkDocs, MyST and Liquid add is first replaced by the words that it shows.
The rest is CommonMark, which is rendered and read as HTML.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from html import escape
from typing import Any

from gistmap.io import limits
from gistmap.io.documents import plain
from gistmap.io.documents.document import Block, Document, Unreadable, titled
from gistmap.io.documents.folder import DRAFT, is_unpublished
from gistmap.io.documents.html import VOID, html_blocks, html_text

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?>(?:#.*\n|[ \t]*\n)*)[ \t]*[\w-]+ ?[:=](?s:.*?))"
    r"\n(?:\1|\.\.\.)[ \t]*(?=\n|$)"
)
# A key of YAML or TOML with its value, which may go on in indented lines.
_FIELD = re.compile(r"(?m)^([\w-]+) ?[:=](?: *[>|][-+]?$)?(.*(?:\n[ \t].*)*)")
_BRACES = r"\{(?>(?:[^{}]++|" * 5 + r"\{[^{}]*+\}" + r")*)\}" * 5
_VALUE = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^\s"'<>{{}}]++)"""
_DIALECT = re.compile(
    rf"""(?P<code> \\. | ``[^`\n](?:[^`\n]|`(?!`))*?`` | `[^`\n]++(?:\n[^`\n]++)?`(?!`)
        | ^[ \t>]*+ (?:[-*+][ ]++|\d++\.[ ]++)? (?P<fence>`{{3,}}+(?![^\n]*`)|~{{3,}}+)
          (?: .*? ^[ \t>]*+ (?P=fence) [`~]*+ [ \t]*+ $ | .* ) )
    # A line that opens or closes a box, such as an admonition or a tab, or that starts a footnote.
    | ^[ \t]*+ (?: (?:!!!|\?\?\?\+?) [ ]*+ [\w-]++ (?:[ ][\w -]*+(?="))? | ===[+!]? [ ]++ (?=")
        | :::++ [ ]*+ (?:\{{[^{{}}\n]*+\}}|[\w.-]++)? | ///++ (?:[ ]*+[\w-]++[ ]*+(?:\||$)|$)
        | \[\^[\w-]++\]: | <(?:div|details|figure)\b (?![^>\n]*(?:hidden|none)) [^<>\n]*+ >$ )
      (?P<title>[^\n]*+) (?>(?:\n[ \t]*+:[\w-]++:(?=\s)[^\n]*+)*)
    # A tag of HTML, of JSX or of a template, which may run over several lines.
    | (?P<tag> </?> | \{{\{{[<%][^{{}}]*+\}}\}}
        | </?(?P<name>[A-Za-z][\w.-]*+) (?>(?:\s++(?:[\w:@.-]++(?:={_VALUE})?|{_BRACES}))*) \s*+/?>
        | \{{%(?!-?\s*comment) (?:[^{{}}]|\{{\{{[^{{}}]*+\}}\}})*? %\}} )
    | \{{[\w:-]++\}} `(?P<role>[^`\n]++)`
    # The rest shows nothing: statements for the site's builder, comments, attributes and icons.
    | ^(?: import [ ] (?:(?:[\w*, ]|\{{[^{{}}]*+\}})+? [ ]from[ ])? ["'][^\n"']++["'] ;?
        | export [ ] (?:(?:const|let|var)[ ]\w+[ ]= | default[ ][A-Zf(] | function[ ]\w+\()
          (?>(?:[^\n{{}}]++|{_BRACES}|\n(?!\n))*)
        | (?<![^\n]\n) (?>%[ ][^\n]*(?:\n%[ ][^\n]*)*) | [ \t]*+-++8<-[^\n]*+ | \{{![^\n]*!\}}
        | \([\w:.-]++\)= | \[\[?_?(?:TOC|toc)_?\]\]? | \*\[[^\]\n]++\]:[^\n]*+ ) [ \t]*+$
    | \{{\{{?/\*(?:(?!\{{/\*).)*?\*/\}}\}}? | \{{\#\s[^{{}}]*?\#\}} | \{{["'][ ]["']\}}
    | \{{%-?\s*comment\s*-?%\}} (?:(?!\{{%-?\s*comment).)*? \{{%-?\s*endcomment\s*-?%\}}
    | \{{\{{[ ]?(?:site|page|)\.[^{{}}]*+\}}\}} | :(?:material|octicons|fontawesome|simple)-[\w-]++:
    | \{{ (?: :?[ ]?[#.][A-Za-z] | :[ ]?\w+= | (?<=[)\]`]\{{)[ ]?[\w-]+= ) [^{{}}\n]*+ \}}
    | \[ (?:\^[\w-]++\] | ![A-Za-z]++\](?!\() | (?<=[-*+][ ]\[)[ xX]\](?=[ ]) )""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
# The attributes of a component that its reader sees. A parameter's name stands under its place.
_SHOWN = re.compile(
    r"""(?<![\w-])(?:title|label|summary|question|caption|description|tip|query|body|header"""
    r"""|(?<=Field )(?:name|path))=\{?(["'`])([^\n]{1,500}?)\1"""
)
# Stands for a "<" that opens no tag. Unicode keeps this code out of texts.
_LESS_THAN = "\ufdd1"
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}(.*)|(mdx-code-block)")
_HEADING_ID = re.compile(r"\{(?::|/\*)? ?#([\w:.-]+)[^{}]*\}\s*$")


def markdown_text(markdown: str) -> str:
    """The text of a piece of Markdown, a paragraph a line."""
    return html_text(_as_html(markdown))


def read_markdown(name: str, text: str, with_drafts: bool) -> Document:
    fields, text = {}, text.replace("\xa0", " ")
    if matter := _FRONT_MATTER.match(text):
        # Its lines stay as blank ones, so that the others keep their numbers.
        text = "\n" * matter[0].count("\n") + text[matter.end() :]
        for key, value in reversed(_FIELD.findall(matter[2])):
            fields[key.lower()] = " ".join(value.split()).strip("\"'")
    if not with_drafts and any(is_unpublished(*field) for field in fields.items()):
        raise Unreadable(DRAFT)
    blocks, seen = html_blocks(_as_html(text)), Counter[str]()
    for at, block in enumerate(blocks):
        # A heading that has no id gets the one that GitHub and Docusaurus would give it.
        if block.level and not block.anchor:
            slug = re.sub(r"[^\w -]", "", block.text.lower()).replace(" ", "-")
            blocks[at] = block._replace(anchor=f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    # Sites show the description under the title.
    if blocks and (summary := Block(fields.get("description", ""))) not in blocks:
        blocks.insert(blocks[0].level == 1, summary)
    url = next(filter(None, map(fields.get, ("canonical_url", "url", "permalink", "slug"))), None)
    return replace(titled(name, blocks, fields.get("title")), url=url)


def _as_html(text: str, first_line: int = 1, depth: int = 0) -> str:
    commonmark, has_boxes = _as_commonmark(text)
    parser, lines = _parser(has_boxes), text.split("\n")
    tokens = parser.parse(commonmark)
    # Past its own limit the parser would drop text without a word.
    if depth > limits.NESTING or any(token.level >= limits.NESTING - 1 for token in tokens):
        raise Unreadable(f"past the limit on nesting, {limits.NESTING} levels")
    for token in tokens:
        at = (token.map or [0])[0]
        if token.type == "heading_open":
            given = _HEADING_ID.search(lines[at]) if at < len(lines) else None
            token.attrs = {"data-line": first_line + at} | ({"id": given[1]} if given else {})
        elif token.type == "fence" and (directive := _DIRECTIVE.fullmatch(token.info.strip())):
            name, body = directive[1] or directive[3], plain.without_options(token.content)
            if name == "eval-rst":
                body = "\n\n".join(escape(block.text) for block in plain.rst_blocks(body))
            title = "" if plain.WITH_SETTING.fullmatch(name) else (directive[2] or "").strip()
            if plain.CODE.fullmatch(name) or plain.UNSEEN.fullmatch(name):
                token.content = body if plain.CODE.fullmatch(name) else ""
            else:
                html = _as_html(f"{title}\n\n{body}", first_line + at - 1, depth + 1)
                token.type, token.content = "html_block", html
    return parser.renderer.render(tokens, parser.options, {}).replace(_LESS_THAN, "&lt;")


def _as_commonmark(text: str) -> tuple[str, bool]:
    """The text with each line in its place, and whether it had boxes, whose content is indented."""
    closed = {*VOID, "li", "p", *re.findall(r"</([\w.-]+)", text.lower())}
    has_boxes = False

    def shown(found: re.Match[str]) -> str:
        nonlocal has_boxes
        whole, name, title = found[0], found["name"] or "", found["title"]
        # A bare tag that is never closed is a word: `<Enter>`, or "the <script> tag".
        if whole == f"<{name}>" and name.lower() not in closed:
            return f"{_LESS_THAN}{name}>"
        if found["code"] or (name and not re.match("[A-Z][a-z]", name) and "={" not in whole):
            return whole
        words = plain.role_text(found["role"] or "")
        is_line = text[found.end() : found.end() + 1] in "\n"
        has_boxes |= title is not None or bool(found["tag"] and is_line)
        if title:
            title = re.sub(r'^["\[](.*)["\]]$', r"\1", _as_commonmark(f"x {title}")[0][2:].strip())
            words = f"{whole[: len(whole) - len(whole.lstrip())]}<br>{title}<br>" * bool(title)
        elif found["tag"] and (words := " ".join(it for _, it in _SHOWN.findall(whole))):
            words = f"<br>{words}<br>" if is_line else f" {words} "
        return words + "\n" * whole.count("\n")

    return _DIALECT.sub(shown, text), has_boxes


@cache
def _parser(has_boxes: bool) -> Any:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING})
    return parser.enable(["table", "strikethrough"]).disable(["code"] * has_boxes)
