"""Rules for markdown-it that take out what documentation sites add to Markdown.

The dialects differ in their signs, and share three shapes: a line that opens or closes a box
around more Markdown, a statement for the site's builder, and a mark inside a sentence.
"""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from gistmap.io.documents.rst import OPTION, role_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth else ""
    return rf"\{{(?>(?:[^{{}}]++{inner})*)\}}"


# An HTML or JSX tag, which may run over several lines.
_VALUE = rf"""(?:"[^"]*+"|'[^']*+'|{_braces(4)}|[^\s"'<>{{}}]++)"""
_TAG = (
    rf"</?(?P<name>[A-Za-z][\w.-]*+)(?>(?:\s++(?:[\w:@.-]++(?:={_VALUE})?|{_braces(1)}))*)\s*+/?>"
)
_TEMPLATE_TAG = r"\{\{[<%][^{}]*+\}\}|\{%(?:[^{}]|\{\{[^{}]*+\}\})*?%\}"
_COMMENT = (
    r"\{\{?/\*(?:(?!\{/\*).)*?\*/\}\}? | \{\#\s[^{}]*?\#\}"
    r"| \{%-?\s*comment\s*-?%\} (?:(?!\{%-?\s*comment).)*? \{%-?\s*endcomment\s*-?%\}"
)

_BOX = re.compile(
    rf"""(?: (?:!!!|\?\?\?\+?|===[+!]?) (?:[ ]+[\w-]+)* [ ]+ "(?P<quoted>[^\n]*)"
      | (?:!!!|\?\?\?\+?) [ ]* [\w-]+ (?:[ ]inline(?:[ ]end)?)? (?P<bare>[^\n]*)
      | :::++ [ ]* (?: \{{[^{{}}\n]*\}} | [\w.-]+ )? (?P<fenced>[^\n]*)
      | ///++ (?: [ ]* [\w-]+ (?: [ ]*\| (?P<piped>[^\n]*) )? )?
      | \[\^[\w-]+\]: (?P<note>[^\n]*)
      | {_TEMPLATE_TAG} | {_TAG} | </?>
    ) [ \t]* $""",
    re.VERBOSE | re.MULTILINE,
)
# The attributes of a component that its reader sees. A parameter's name stands under its place.
_SHOWN = re.compile(
    r"""(?<![\w-])(?:title|label|summary|question|caption|description|tip|query|body|header"""
    r"""|(?<=Field )(?:name|path))=\{?(["'`])([^\n]{1,500}?)\1"""
)
_RAW_TAGS = {"pre", "script", "style", "textarea"}
_STATEMENT = re.compile(
    rf"""(?: import [ ] (?: (?:[\w*, ]|{_braces(0)})+? [ ]from[ ] )? ["'][^\n"']+["'] ;?
      | export [ ] (?: (?:const|let|var) [ ]\w+[ ]= | default[ ][A-Zf(] | function[ ]\w+\( )
        (?>(?: [^\n{{}}]++ | {_braces(6)} | \n(?!\n) )*)
      | {_COMMENT} | %[ ][^\n]*
      | -+8<-+ [^\n]* | \{{!.[^\n]*!\}}                     # another file's content
      | \([\w:.-]+\)= | \[\[?_?(?:TOC|toc)_?\]\]? | \*\[[^\]\n]+\]:[^\n]*
    ) [ \t]* $""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_MARK = re.compile(
    rf"""{_COMMENT} | {_TEMPLATE_TAG} | \{{["'][ ]["']\}}
    | \{{\{{[ ]?(?:site|page|)\.[^{{}}]*+\}}\}}              # a value that the builder fills in
    | \{{ (?: :?[ ]?[#.][A-Za-z] | :[ ]?\w+= | (?<=[)\]`]\{{)[ ]?[\w-]+= ) [^{{}}\n]*+ \}}
    | \{{[\w:-]++\}} `(?P<role>[^`]++)`
    | \[ (?: \^[\w-]++\] | ![A-Za-z]++\] ) | ^\[[ xX]\](?=[ ])
    | :(?:material|octicons|fontawesome|simple)-[\w-]++:
    | (?={_TAG}) (?P<tag>)""",
    re.VERBOSE | re.DOTALL,
)
_WHOLE_TAG = re.compile(_TAG)
_COMPONENT = re.compile(r"[A-Z][a-z]")


def add_dialects(parser: "MarkdownIt") -> None:
    parser.block.ruler.before("fence", "statement", _statement)
    parser.block.ruler.before("fence", "box", _box, {"alt": ["paragraph", "blockquote", "list"]})
    parser.inline.ruler.before("link", "mark", _mark)


def _statement(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    found = _STATEMENT.match(state.src, state.bMarks[line] + state.tShift[line])
    if found:
        state.line = min(line + found[0].count("\n") + 1, end)
    return bool(found)


def _box(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    """Keep the title of an admonition, a tab or a component, and read its body as Markdown."""
    found = _BOX.match(state.src, state.bMarks[line] + state.tShift[line])
    if not found or state.is_code_block(line) or _is_left_to_markdown(state, found, silent):
        return False
    if silent:
        return True
    if found["name"] and not _COMPONENT.match(found["name"]):
        state.push("html_block", "", 0).content = found[0]
    else:
        state.push("paragraph_open", "p", 1)
        title = state.push("inline", "", 0)
        title.content, title.children = _box_title(found), []
        state.push("paragraph_close", "p", -1)
    body = min(line + found[0].count("\n") + 1, end)
    while body < end and (state.isEmpty(body) or OPTION.match(_line_text(state, body))):
        body += 1
    state.line = body
    if body < end and state.sCount[body] > state.sCount[line]:
        # Here indentation means "inside the box", not "code".
        outer, state.blkIndent = state.blkIndent, state.sCount[body]
        state.level += 1
        state.md.block.tokenize(state, body, end)
        state.level -= 1
        state.blkIndent = outer
    return True


def _is_left_to_markdown(state: "StateBlock", found: re.Match[str], interrupts: bool) -> bool:
    """Whether the line is a tag that Markdown's own rules read well."""
    name = found["name"]
    if name and not _COMPONENT.match(name):
        return interrupts or name.lower() in _RAW_TAGS
    return bool(name) and _is_placeholder(state.src, found)


def _box_title(found: re.Match[str]) -> str:
    written = found["quoted"] or found["bare"] or found["fenced"] or found["piped"] or found["note"]
    return written.strip().removeprefix("[").removesuffix("]") if written else _shown(found[0])


def _shown(tag: str) -> str:
    return " ".join(words for _, words in _SHOWN.findall(tag))


def _mark(state: "StateInline", silent: bool) -> bool:
    found = _MARK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    text = role_text(found["role"]) if found["role"] else ""
    if found["tag"] is not None:
        found = _WHOLE_TAG.match(state.src, state.pos, state.posMax)
        assert found is not None
        is_jsx = _COMPONENT.match(found["name"]) or "={" in found[0]
        if not is_jsx or _is_placeholder(state.src, found):
            return False
    if not silent:
        is_tag = found[0].startswith(("<", "{{<", "{%")) and "comment" not in found[0][:12]
        state.pending += f" {words} " if is_tag and (words := _shown(found[0])) else text
    state.pos = found.end()
    return True


def _is_placeholder(source: str, tag: re.Match[str]) -> bool:
    """`<Enter>` and `List<String>` have no attribute and no closing tag, and are words."""
    return tag[0].strip() == f"<{tag['name']}>" and tag["name"] not in _closed_tags(source)


@lru_cache(2)
def _closed_tags(source: str) -> set[str]:
    return set(re.findall(r"</([\w.-]+)>", source))


def _line_text(state: "StateBlock", line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
