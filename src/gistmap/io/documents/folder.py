"""Find the documents in a folder, which may be a documentation site's repository as it lies."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from gistmap.errors import listing
from gistmap.feedback import count_of, warn
from gistmap.io.documents.document import DRAFT
from gistmap.io.manifest import written_files
from gistmap.io.source import printable

MARKDOWN = {".md", ".markdown", ".mdx"}
HTML = {".html", ".htm", ".xhtml"}
RECORDS = {".jsonl", ".ndjson", ".json"}
SUFFIXES = {".txt", ".text", ".rst", ".docx", ".pdf", *MARKDOWN, *HTML}
KINDS = ".txt, .md, .mdx, .rst, .html, .docx, .pdf or .jsonl"
BUILD_FILE = "part of the build"

_OTHER_KIND = f"not {KINDS}"
_OLDER = "an older version"
_TEXTS = "the texts themselves"
_NEVER_DOCUMENTS = {
    DRAFT,
    _OLDER,
    _TEXTS,
    "hidden",
    "a lock file",
    "gistmap's output",
    "a site's template",
    BUILD_FILE,
}
# Files that nobody expects to be read as documents.
_ASSET_SUFFIXES = """bat c cfg cjs cpp css eot gif go h ico in ini java jpeg jpg js json jsx lock
    map mjs mo mp4 otf png po py pyc pyi rb rs scss sh sql svg toml ts tsx ttf typed webm webp woff
    woff2 yaml yml"""
_ASSETS = {"", *(f".{suffix}" for suffix in _ASSET_SUFFIXES.split())}
_BUILD_FOLDER = re.compile(
    r"_(build|layouts|site|static|templates|themes?)|__pycache__|node_modules|site-packages"
    r"|versioned_(docs|sidebars)|.*\.(egg|dist)-info"
)
# These are ordinary names too, except beside a site builder's settings.
_OUTPUT_FOLDERS = {"build", "dist", "public", "site"}
_SITE_SETTINGS = ("conf.py", "source/conf.py", "mkdocs.y*ml", "docusaurus.config.*", "hugo.*")
_BUILD_FILES = {"CMakeLists.txt", "llms.txt", "llms-full.txt", "package.json", "tsconfig.json"}
_BUILD_TEXT = re.compile(
    r"(?i)(.*/)?(([^/]*(requirements|constraints|wordlist)[^/]*|requirements/[^/]+)|robots)\.txt"
)
# Bare numbers are years or chapters. Release notes have a folder a version too, and all count.
_VERSION = re.compile(
    r"(?i)(?!.*(?:release|change|news|blog))((?:.*?/)??)"
    r"((?:v|version-?)\d+(?:\.\w+)*|\d+(?:\.(?:\d+|x))+|stable|latest|current|next|dev)/(.+)"
)


class Skipped:
    """The files that weren't read, by reason."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, reason: str | OSError) -> None:
        if isinstance(reason, OSError):
            reason = (reason.strerror or "unreadable").lower()
        self._names[reason].append(name)

    def lines(self) -> list[str]:
        # A site's thousands of images needn't all be named. A document always is.
        lines = []
        for reason, names in self._names.items():
            is_bulk = reason == _OTHER_KIND or reason in _NEVER_DOCUMENTS - {DRAFT}
            names = sorted(names, key=lambda name: _suffix(name) in _ASSETS)
            lines.append(f"{listing(names, 10 if is_bulk else len(names))} ({reason})")
        return lines

    def report(self, folder: Path, read: int) -> None:
        for line in self.lines():
            warn(f"Skipped {line}.")
        missed = Counter(
            _suffix(name)
            for reason, names in self._names.items()
            for name in names
            if reason not in _NEVER_DOCUMENTS and _suffix(name) not in _ASSETS
        )
        if missed.total() > read:
            kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in missed.most_common(3))
            warn(
                f"MOST OF {printable(str(folder))} WAS SKIPPED: {count_of(read, 'file')} read, and "
                f"{missed.total():,} not ({kinds}). What those answer will seem unanswered. "
                "Convert them, or leave them out with --exclude."
            )


def find_files(
    folder: Path,
    include: Sequence[str],
    exclude: Sequence[str],
    without: Sequence[Path],
    skipped: Skipped,
) -> list[tuple[str, Path]]:
    """The documents under a folder with their ids, in the same order on every system."""
    used: set[str] = set()

    def matches(name: str, globs: Sequence[str]) -> bool:
        used.update(found := [glob for glob in globs if _matches(name, glob)])
        return bool(found)

    def walk(folder: Path, prefix: str, above: set[Path]) -> Iterator[tuple[str, Path]]:
        try:
            entries = sorted(folder.iterdir(), key=lambda entry: file_id(entry.name))
        except OSError as error:
            skipped.add(prefix or folder.name, error)
            return
        ours, above = written_files(folder), above | {folder.resolve()}
        for entry in entries:
            name = prefix + file_id(entry.name)
            if entry.name.startswith(".gistmap-") or matches(name, exclude):
                continue
            is_wanted = not include or matches(name, include)
            try:
                reason = None if is_named(entry.name, include) else _not_content(entry, name)
                reason = "gistmap's output" if entry.name in ours else reason
                reason = reason or _not_readable(entry, above)
                if not reason and any(map(entry.samefile, without)):
                    reason = _TEXTS
            except OSError as error:
                skipped.add(name, error)
                continue
            if not reason and entry.is_dir():
                yield from walk(entry, f"{name}/", above)
            elif is_wanted and reason:
                skipped.add(name, reason)
            elif is_wanted:
                yield name, entry

    files = list(walk(folder, "", set()))
    for flag, globs in (("--include", include), ("--exclude", exclude)):
        if idle := [glob for glob in globs if glob not in used]:
            warn(f"{flag} {listing(idle)} matches nothing in {printable(str(folder))}.")
    return _without_settings(files, include, skipped)


def is_named(name: str, include: Sequence[str]) -> bool:
    """Whether a glob spells out this name, which brings in what would be left out."""
    return any(name in _glob_parts(glob) for glob in include)


def newest_only(files: list[tuple[str, Path]], skipped: Skipped) -> list[tuple[str, Path]]:
    """Of folders such as 0.4/ and 0.5/ that mostly hold the same pages, keep the newest."""

    def age(version: str) -> tuple[bool, list[int]]:
        is_current = version.lower() in ("stable", "latest", "current")
        return is_current, [int(number) for number in re.findall(r"\d+", version)]

    pages: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for found in filter(None, (_VERSION.match(name) for name, _ in files)):
        pages[found[1]][found[2]].add(found[3])
    older = []
    for parent, versions in pages.items():
        newest = versions.pop(max(versions, key=age))
        older += [
            f"{parent}{it}/" for it, own in versions.items() if 2 * len(own & newest) >= len(own)
        ]
    for name in older:
        skipped.add(name, _OLDER)
    return [(name, path) for name, path in files if not name.startswith(tuple(older))]


def file_id(name: str) -> str:
    # macOS stores accents as separate characters, and nobody types them so.
    return unicodedata.normalize("NFC", printable(name))


def _without_settings(
    files: list[tuple[str, Path]], include: Sequence[str], skipped: Skipped
) -> list[tuple[str, Path]]:
    """Among other documents, .json files hold settings, unless they were asked for."""
    others = [name for name, _ in files if _suffix(name) != ".json" and "README" not in name]
    if not others or any(glob.endswith(".json") for glob in include):
        return files
    for name, _ in files:
        if _suffix(name) == ".json":
            skipped.add(name, _OTHER_KIND)
    return [(name, path) for name, path in files if _suffix(name) != ".json"]


def _not_content(entry: Path, name: str) -> str | None:
    if entry.name.startswith(("~$", ".~lock.")):
        return "a lock file"
    if entry.name.startswith(".") or entry.name == "__MACOSX":
        return "hidden"
    if entry.name == "_drafts":
        return DRAFT
    if entry.is_dir():
        is_output = entry.name in _OUTPUT_FOLDERS and _is_built_site(entry)
        is_build = _BUILD_FOLDER.fullmatch(entry.name) or (entry / "pyvenv.cfg").exists()
        return BUILD_FILE if is_output or is_build else None
    is_list = _BUILD_TEXT.fullmatch(name) and entry.is_file() and not _has_sentence(entry)
    return BUILD_FILE if is_list or entry.name in _BUILD_FILES else None


def _not_readable(entry: Path, above: set[Path]) -> str | None:
    if entry.is_dir():
        return "a link to a folder above it" if entry.resolve() in above else None
    if _suffix(entry.name) not in SUFFIXES | RECORDS:
        return _OTHER_KIND
    return None if entry.is_file() else "a broken link, or not an ordinary file"


def _is_built_site(folder: Path) -> bool:
    has_builder = any(any(folder.parent.glob(settings)) for settings in _SITE_SETTINGS)
    return has_builder and any((folder / each).exists() for each in ("index.html", "html"))


def _has_sentence(file: Path) -> bool:
    """A requirements.txt may be a list of packages, or a document on requirements."""
    with file.open("rb") as content:
        lines = (line.partition(b"#")[0] for line in content.read(1 << 16).splitlines())
        return any(re.search(rb"(?:[A-Za-z]++,? ){4}|[\x80-\xff]{9}", line) for line in lines)


def _matches(name: str, glob: str) -> bool:
    """As in .gitignore: a glob without a slash matches at any depth, and a folder all under it."""

    def starts_with(parts: list[str], globs: list[str]) -> bool:
        if not globs:
            return True
        if globs[0] == "**":
            return any(starts_with(parts[at:], globs[1:]) for at in range(len(parts)))
        return bool(parts) and fnmatch(parts[0], globs[0]) and starts_with(parts[1:], globs[1:])

    is_anchored = re.search(r"[/\\].", glob)
    return starts_with(name.split("/"), ["**"] * (not is_anchored) + _glob_parts(glob))


def _glob_parts(glob: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", file_id(glob)) if part not in ("", ".")]


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
