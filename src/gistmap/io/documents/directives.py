"""What Sphinx's directives and roles show, in reStructuredText and in Markdown alike."""

import re

CODE = {
    "code",
    "code-block",
    "code-cell",
    "doctest",
    "math",
    "sourcecode",
    "testcode",
    "testoutput",
}
_UNSEEN_NAMES = """autosummary contents currentmodule default-domain default-role graphviz highlight
    include index literalinclude mermaid meta module moduleauthor raw role sectionauthor
    tabularcolumns testcleanup testsetup toctree todo"""
UNSEEN = set(_UNSEEN_NAMES.split())
_WITH_SETTING = {"container", "figure", "grid", "ifconfig", "image", "only", "rst-class"}
_OPTIONS = re.compile(r"(?:[ \t]*:[\w-]+:(?:[ \t].*)?(?:\n|\Z))*")


def shown_argument(name: str, argument: str) -> str:
    """A directive's argument is its title or its first words, unless it is a path or a setting."""
    return "" if name in _WITH_SETTING else argument.strip()


def without_options(body: str) -> str:
    """The body with blank lines in place of the options at its top."""
    return _OPTIONS.sub(lambda options: "\n" * options[0].count("\n"), body, count=1)


def role_text(content: str) -> str:
    """A cross-reference's words: the title of "title <target>", and the last name of "~a.b.c"."""
    title, _, target = content.rpartition("<")
    if title.strip() and target.endswith(">"):
        return title.strip()
    return content.rpartition(".")[2].lstrip("~") if content[:1] == "~" else content.lstrip("!.")
