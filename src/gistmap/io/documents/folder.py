"""Find the documents in a folder, which may be a documentation site's repository as it lies."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from gistmap.feedback import count_of, listing, warn
from gistmap.io.documents.html import TEMPLATE
from gistmap.io.output.atomic import results_in
from gistmap.io.source import printable
from gistmap.io.store import SAVED_FILES
from gistmap.io.tables.table import name_key

MARKDOWN = {".md", ".markdown", ".mdx"}
HTML = {".html", ".htm", ".xhtml"}
RECORDS = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".txt", ".text", ".rst", ".docx", ".pdf", *MARKDOWN, *HTML}
KINDS = ".txt, .md, .mdx, .rst, .html, .docx, .pdf or .jsonl"
DRAFT = "a draft, or not published"
# The names of the files that weren't read, by reason.
Skipped = defaultdict[str, list[str]]

_OTHER_KIND, _OLDER, _TEXTS = f"not {KINDS}", "an older version", "the texts themselves"
_HIDDEN, _BUILD = "hidden, or a lock file", "part of the build"
_ON_PURPOSE = {DRAFT, TEMPLATE, _OLDER, _TEXTS, _HIDDEN, _BUILD}
# Other formats of documents. A site's images and code aren't missed.
_DOCUMENT = re.compile(
    r"(?i)\.(a(scii)?doc|doc[mx]?|epub|html?|ipynb|mdx?|mht\w*|od[pt]|org|pages|pdf|pptx?|qmd|r(md|st"
    r"|tf)|tex|txt|wiki|xlsx?|xml)$"
)
# What gistmap leaves beside the results that it lists, such as the edited brief of a closed gap.
_OURS = re.compile(r"\.gistmap[-.]|\.?project\.sqlite|gap-\d+\.edited")
_BUILD_NAME = re.compile(
    r"_(build|layouts|site|static|templates|themes?)|__pycache__|node_modules|site-packages"
    r"|versioned_(docs|sidebars)|.*\.(egg|dist)-info|(CMakeLists|llms|llms-full|robots)\.txt"
    r"|(package|tsconfig)\.json"
)
_SITE_SETTINGS = ("conf.py", "source/conf.py", "mkdocs.y*ml", "docusaurus.config.*", "hugo.*")
_LIST = re.compile(r"(?i)(requirements|constraints|wordlist)[^/]*/?[^/]*\.txt$")
# Bare numbers are years or chapters. Release notes have a folder a version too, and all count.
_VERSION = re.compile(
    r"(?i)(?!.*(?:release|change|news|blog))((?:.*?/)??)"
    r"((?:v|version-?)\d+(?:\.\w+)*|\d+(?:\.(?:\d+|x))+|stable|latest|current|next|dev)/(.+)"
)


def find_files(
    root: Path, include: list[str], exclude: list[str], without: list[Path], skipped: Skipped
) -> dict[str, Path]:
    """The documents under a folder by their ids, in the same order on every system."""
    from pathspec import GitIgnoreSpec

    is_result, used = results_in(root), set[str]()
    specs = {glob: GitIgnoreSpec.from_lines([_as_glob(glob)]) for glob in (*include, *exclude)}

    def matches(name: str, globs: Sequence[str]) -> bool:
        used.update(found := [glob for glob in globs if specs[glob].match_file(name)])
        return bool(found)

    def walk(entry: Path, name: str, above: set[Path]) -> Iterator[tuple[str, Path]]:
        is_ours = _OURS.match(entry.name) or entry.name in SAVED_FILES
        if name and (is_ours or is_result(entry) or matches(name, exclude)):
            return
        try:
            reason = _left_out(entry, name, include, without) if name else None
            if not reason and entry.is_dir() and entry.resolve() not in above:
                for each in sorted(entry.iterdir(), key=lambda it: file_id(it.name)):
                    inner = f"{name}/{file_id(each.name)}".lstrip("/")
                    yield from walk(each, inner, above | {entry.resolve()})
                return
            reason = reason or (None if entry.is_file() else "a broken or circular link")
        except OSError as error:
            reason = str(error.strerror).lower()
        if not include or matches(name, include):
            if reason:
                skipped[reason].append(name or root.name)
            else:
                yield name, entry

    files = dict(walk(root, "", set()))
    for flag, globs in (("--include", include), ("--exclude", exclude)):
        if idle := [glob for glob in globs if glob not in used]:
            warn(f"{flag} {listing(idle)} matches nothing in {printable(str(root))}.")
    # Among other documents, .json files hold settings, unless they were asked for.
    others = {name: file for name, file in files.items() if file.suffix.lower() != ".json"}
    if all("README" in name for name in others) or any(it.endswith(".json") for it in include):
        return files
    skipped[_OTHER_KIND] += [name for name in files if name not in others]
    return others


def newest_only(files: dict[str, Path], skipped: Skipped) -> dict[str, Path]:
    """Of folders such as 0.4/ and 0.5/ that mostly hold the same pages, keep the newest."""

    def age(version: str) -> tuple[bool, list[int]]:
        is_current = version.lower() in ("stable", "latest", "current")
        return is_current, [int(number) for number in re.findall(r"\d+", version)]

    pages: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for found in filter(None, map(_VERSION.match, files)):
        pages[found[1]][found[2]].add(found[3])
    for parent, versions in pages.items():
        newest = versions.pop(max(versions, key=age))
        older = [it for it, own in versions.items() if 2 * len(own & newest) >= len(own)]
        skipped[_OLDER] += [f"{parent}{version}/" for version in older]
    return {name: it for name, it in files.items() if not name.startswith(tuple(skipped[_OLDER]))}


def reasons(skipped: Skipped) -> Iterator[str]:
    for reason, names in skipped.items():
        # A site's thousands of images needn't all be named. A document always is.
        most = 10 if reason in {_OTHER_KIND, *_ON_PURPOSE} - {DRAFT} else len(names)
        if names := sorted(names, key=lambda name: not _DOCUMENT.search(name)):
            yield f"{listing(names, most)} ({reason})"


def report(skipped: Skipped, root: Path, read: int) -> None:
    for line in reasons(skipped):
        warn(f"Skipped {line}.")
    names = (name for reason in skipped.keys() - _ON_PURPOSE for name in skipped[reason])
    missed = Counter(sorted(it[0].lower() for it in map(_DOCUMENT.search, names) if it))
    if missed.total() > read:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in missed.most_common(3))
        warn(
            f"MOST OF {printable(str(root))} WAS SKIPPED: {count_of(read, 'file')} read, and "
            f"{missed.total():,} not ({kinds}). What those answer will seem unanswered. "
            "Convert them, or leave them out with --exclude."
        )


def is_unpublished(field: str, value: str) -> bool:
    """Whether a field of a page's front matter or record hides it from readers."""
    field, value = name_key(field), value.partition("#")[0].strip(" \"'").lower()
    if field in ("status", "state"):
        return value in ("draft", "unpublished", "notpublished", "archived", "trash", "trashed")
    if field in ("draft", "isdraft", "hidden", "archived"):
        return value in ("true", "yes", "1")
    return field in ("published", "publish", "ispublished") and value in ("false", "no", "0")


def is_named(name: str, include: Sequence[str]) -> bool:
    """Whether a glob spells out this name, which brings in what would be left out."""
    return any(file_id(name) in _as_glob(glob).split("/") for glob in include)


def file_id(name: str) -> str:
    # macOS stores accents as separate characters, and nobody types them so.
    return unicodedata.normalize("NFC", printable(name))


def _as_glob(typed: str) -> str:
    return re.sub(r"^\./", "/", file_id(typed).replace("\\", "/"))


def _left_out(entry: Path, name: str, include: list[str], without: list[Path]) -> str | None:
    if not is_named(entry.name, include):
        if entry.name.startswith((".", "~$", "__MACOSX")):
            return _HIDDEN
        if entry.name == "_drafts" or _is_build(entry, name):
            return DRAFT if entry.name == "_drafts" else _BUILD
    if not entry.is_dir() and entry.suffix.lower() not in SUFFIXES | RECORDS:
        return _OTHER_KIND
    return _TEXTS if entry.exists() and any(map(entry.samefile, without)) else None


def _is_build(entry: Path, name: str) -> bool:
    # These are ordinary names too, except beside a site builder's settings.
    if entry.name in ("build", "dist", "public", "site"):
        has_builder = any(any(entry.parent.glob(settings)) for settings in _SITE_SETTINGS)
        return has_builder and any((entry / each).exists() for each in ("index.html", "html"))
    # A requirements.txt may be a list of packages, or sentences on requirements.
    if _LIST.search(name) and entry.is_file():
        content = re.sub(rb"#.*", b"", entry.read_bytes()[: 1 << 16])
        return not re.search(rb"\b(?:[A-Za-z]++,? ){4}|[\x80-\xff]{9}", content)
    return bool(_BUILD_NAME.fullmatch(entry.name)) or (entry / "pyvenv.cfg").exists()
