"""A documentation site's sources, its repository, and its saved pages."""

import json
import warnings

import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import output_folder, read_documents
from gistmap.io.documents.html import html_text
from gistmap.io.documents.markdown import markdown_text
from gistmap.io.store import Saved, write_saved

MDX = """---
title: Passes
---
import Tabs from '@theme/Tabs';
import {
  Price,
} from "../price";

export const Note = ({children}) => {

  return <b>{children}</b>;
};

{/* check with

sales */}

:::warning[Mind the **time**]
Rides end at midnight. {/* really? */}
:::

<Tabs
  values={[{label: 'a > b', value: 1}]}>
    <TabItem value="day" label="Day pass">
        Costs **five** euros <Price of={{days: 1}} />in the <Link to="/app">app</Link>.

        ```js
        import pass from 'pass';
        ```
    </TabItem>
</Tabs>

import duties are included. Press <Enter>.
"""
MKDOCS = """# Passes { #passes }

[TOC]

??? warning "Mind the **time**"

    Rides end at midnight.[^1] :material-clock:{ .big }

    === "Day pass"

        Costs **five** euros in the [app](app.md){ target=_blank }.

            import pass from 'pass';

--8<-- "footer.md"

{% if site %}
<div class="grid" markdown>
import duties are *included*. Press <Enter>.
</div>
{% endif %}
"""
MYST = """(passes)=
# Passes

```{toctree}
day
```

:::{admonition} Mind the **time**
:class: warning
Rides end at midnight.
:::

````{tab-item} Day pass
Costs **five** euros in the {ref}`app <the-app>`.

```{code-block} js
:linenos:
import pass from 'pass';
```
````

import duties are included. Press <Enter>.
"""
SPHINX = """:orphan:

.. _passes:

Passes
======

.. toctree::
   :hidden:

   day

.. check with sales

.. |fee| replace:: five

.. admonition:: Mind the **time**

   Rides end at midnight.

.. tab:: Day pass
   :new-set:

   Costs |fee| euros in the :ref:`app <the-app>`.

   .. code-block:: js
      :caption: pass.js

      import pass from 'pass';

.. include:: secret.txt

import duties are `included <https://example.org>`_. Press :kbd:`<Enter>`.
"""


@pytest.fixture
def read_folder(save, tmp_path):
    """Write files, and return the documents by id and the warnings."""

    def read(files, **options):
        for name, content in files.items():
            save(content, name)
        with warnings.catch_warnings(record=True, action="always") as caught:
            documents = read_documents(tmp_path, **options)
        return {each.id: each for each in documents}, " ".join(str(it.message) for it in caught)

    return read


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("x.mdx", MDX),
        ("x.md", MDX),
        ("x.md", MKDOCS),
        ("x.md", MYST),
        ("x.rst", SPHINX),
        ("x.txt", SPHINX),
    ],
    ids=["mdx", "mdx in md", "mkdocs", "myst", "sphinx", "sphinx in txt"],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_dialect_gives_the_same_text(save, name, source, ending):
    save("Secret.", "secret.txt")
    [document] = read_documents(save(source.replace("\n", ending), name))
    assert document.title == "Passes"
    assert document.text.split("\n") == [
        "Passes",
        "Mind the time",
        "Rides end at midnight.",
        "Day pass",
        "Costs five euros in the app.",
        "import pass from 'pass';",
        "import duties are included. Press <Enter>.",
    ]


def test_a_heading_has_its_line_and_anchor(save):
    source = "---\ntitle: A\n---\n\n## Lost & found\nx\n\n## Fees {#cost}\ny\n\n## Lost & found\nz"
    [document] = read_documents(save(source, "x.md"))
    places = [(part.line, part.anchor) for part in document.parts[1:]]
    assert places == [(5, "lost--found"), (8, "cost"), (11, "lost--found-1")]
    [document] = read_documents(save("Fees\n====\nx\n\nLate fees\n---------\ny", "x.rst"))
    assert [part[-2:] for part in document.parts] == [(1, "fees"), (5, "late-fees")]


def test_malformed_restructured_text_loses_no_words(save):
    [document] = read_documents(save("==== ====\nDay  five euros\n=== =\n\n*Open end", "x.rst"))
    assert "five euros" in document.text
    assert "Open end" in document.text


REPOSITORY = {
    "README.md": "Read me.",
    "docs/conf.py": "project = 'Bikes'",
    "docs/index.rst": "Bikes\n=====\n\nRide.",
    "docs/guide/locks.md": "Pull.",
    "docs/guide/requirements.txt": "A rider must be at least sixteen years old.",
    "docs/requirements.txt": "# what the docs need to build\nsphinx>=7\nfuro",
    "docs/_templates/page.html": "<p>Edit this page</p>",
    "docs/theme/base.html": "{% extends 'base.html' %}{% block a %}Help us{% endblock %}",
    "docs/build/html/index.html": "<p>Ride.</p>",
    "docs/guide/build/wheels.md": "True the wheel.",
    "node_modules/left/README.md": "Pads strings.",
    "package.json": '{"name": "bikes", "description": "The site of our bikes"}',
}


def test_a_repository_as_it_lies(read_folder):
    documents, said = read_folder(REPOSITORY)
    guide = [f"docs/guide/{name}" for name in ("build/wheels.md", "locks.md", "requirements.txt")]
    assert list(documents) == ["README.md", *guide, "docs/index.rst"]
    for name in ("'docs/requirements.txt'", "node_modules", "base.html", "package.json"):
        assert name in said
    assert "MOST OF" not in said


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"include": "*.rst"}, ["index.rst"]),
        ({"include": ["docs/**/*.md"], "exclude": "build"}, ["locks.md"]),
        ({"include": "docs/*/*.md"}, ["locks.md"]),
        ({"include": "./docs/guide/", "exclude": ["*.txt", "wheels.*"]}, ["locks.md"]),
        ({"exclude": "docs"}, ["README.md"]),
        ({"include": "docs/_templates/*"}, ["page.html"]),
    ],
)
def test_include_and_exclude(read_folder, options, names):
    documents, _ = read_folder(REPOSITORY, **options)
    assert [name.rpartition("/")[2] for name in documents] == names


def test_a_glob_that_matches_nothing_is_named(read_folder):
    assert "--exclude 'blog' matches nothing" in read_folder({"a.md": "A."}, exclude="blog")[1]
    with pytest.raises(InputError, match="Check --include"):
        read_folder({}, include="*.pdf")


def test_a_folder_that_is_mostly_skipped(read_folder):
    assert "MOST OF" not in read_folder({"a.md": "A.", "b.png": "x", "c.png": "x"})[1]
    assert "1 file read, and 2 not (2 .adoc)" in read_folder({"b.adoc": "B", "c.adoc": "C"})[1]


ARTICLES = {"Lost keys": "Ask at the desk.", "Flat tyres": "Dock it.", "Night rides": "Use lights."}
NOTICE = "We and our partners store cookies on your device, for reasons that take long to list."


@pytest.mark.parametrize(
    "page",
    [
        "<title>{title} | Velo</title><header><h1>Velo</h1></header><main><article><header><h1>"
        "{title}</h1></header><p>{text}</p></article><p>Was this useful?</main><div>{notice}</div>",
        "<title>Velo</title><header><h1><a href='/'>Velo</a></h1></header><h2>{title}</h2><p>{text}"
        "</p><div class='cc-cookie-banner'>{notice}</div><footer>Careers</footer>",
        "<title>Velo: help - {title}</title><div id=header><h1>Velo: help</h1></div><p>{text}</p>"
        "<div style='display: none'>{notice}</div><div class='site-footer'>Careers</div>",
        "<title>{title} - Velo</title><div><h1>Velo</h1><a href=a>Up from {title}</a></div>"
        "<div>Search</div><h1>{title}</h1><p>{text}</p>"
        "<div>{notice}</div><a href=b>After {title}</a>",
    ],
    ids=["landmarks", "logo", "class names", "no marks"],
)
def test_saved_pages_give_their_articles(read_folder, page):
    documents, _ = read_folder(
        {
            f"{title}.html": page.format(title=title, text=text, notice=NOTICE)
            for title, text in ARTICLES.items()
        }
    )
    found = {each.title: each.text for each in documents.values()}
    assert found == {title: f"{title}\n{text}" for title, text in ARTICLES.items()}


def test_versions_of_one_page_are_no_template(read_folder):
    page = "<title>Fees</title><h1>Fees</h1><p>Pay by card.<p>It costs {}.<p>Ask for a receipt."
    documents, _ = read_folder({f"{fee}.html": page.format(fee) for fee in (4, 5, 6)})
    assert documents["4.html"].text == "Fees\nPay by card.\nIt costs 4.\nAsk for a receipt."


def test_content_that_only_looks_like_the_site_stays(save):
    page = """<h1>Privacy</h1><p>We keep little.
    <div class="section" id="cookies"><p>One cookie.</div>
    <h2>Why?</h2><div hidden>To sign you in.</div><div role="tabpanel" hidden>On phones too.</div>
    <pre>{% if a %}{{ b }}{% endif %}</pre>"""
    text = read_documents(save(page, "x.html"))[0].text
    assert all(words in text for words in ("One cookie", "sign you in", "On phones", "{% if"))


def test_confluences_storage_format(save):
    body = """<ac:structured-macro ac:name="info"><ac:parameter ac:name="icon">false</ac:parameter>
    <ac:parameter ac:name="title">First</ac:parameter><ac:rich-text-body><p>See <ac:link>
    <ri:page ri:content-title="Docks"/></ac:link> and <ac:link><ri:page ri:content-title="x"/>
    <ac:plain-text-link-body><![CDATA[the map]]></ac:plain-text-link-body></ac:link>.</p>
    </ac:rich-text-body></ac:structured-macro><h2>Then</h2><ac:structured-macro ac:name="code">
    <ac:plain-text-body><![CDATA[dock <id> && go]]></ac:plain-text-body></ac:structured-macro>
    <ac:task><ac:task-id>4</ac:task-id><ac:task-status>complete</ac:task-status>
    <ac:task-body>Ride by <time datetime="2024-05-01" /></ac:task-body></ac:task>"""
    text = "First\nSee Docks and the map.\nThen\ndock <id> && go\nRide by 2024-05-01"
    pages = [{"id": 1, "title": "How to find a dock", "body": {"storage": {"value": body}}}]
    [row] = read_documents(save(json.dumps({"results": pages}), "pages.json"))
    assert (row.title, row.text, row.parts[-1].heading) == ("How to find a dock", text, "Then")
    assert read_documents(save(body, "x.html"))[0].text == text


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_file_of_records_is_one_document(read_folder, wrapped):
    def paper(title, abstract):
        content = {"title": title, "abstract": abstract, "venue": f"The workshop on {title}"}
        content = {key: {"value": it} if wrapped else it for key, it in content.items()}
        return json.dumps({"id": title[0], "content": content}) + "\n"

    ana = paper("Gears", "We count their teeth.") + paper("Chains", None)
    files = {"ana.jsonl": ana, "bo.jsonl": paper("Bells", "We ring a few."), "cy.jsonl": "{"}
    documents, said = read_folder(files)
    assert documents["ana.jsonl"].text == "Gears\nWe count their teeth.\nChains"
    assert [part.line for part in documents["ana.jsonl"].parts] == [1, 2]
    assert documents["bo.jsonl"].text == "Bells\nWe ring a few."
    assert "Skipped 'cy.jsonl'" in said


def test_globs_have_no_effect_on_a_table(save):
    with pytest.warns(GistmapWarning, match="choose among a folder's files"):
        read_documents(save("text\nPull it."), include="*.md")


def test_pieces_of_markup_as_text():
    assert (
        html_text("<p>My <b>lock</b>&nbsp;sticks<br>again<style>p {}</style>")
        == "My lock sticks\nagain"
    )
    assert markdown_text("### Steps\n- [x] **Scan** the [code](a.b)") == "Steps\nScan the code"
    assert html_text("<div>" * 5000 + "deep" + "</div>" * 5000 + "<p>end") == "deep\nend"
    assert markdown_text("Run:\n\n    dock <id>") == "Run:\ndock <id>"


@pytest.mark.parametrize(
    ("name", "matter"),
    [
        ("b.md", "+++\ntitle = 'B'\ndraft = true\n+++\n"),
        ("b.mdx", "---\ndraft: True # for now\n---\n"),
        ("b.md", "---\npublished: false\n---\n"),
        ("b.md", "---\nstatus: 'draft'\n---\n"),
        ("_drafts/b.md", ""),
    ],
)
def test_unpublished_pages_are_left_out_and_named(read_folder, name, matter):
    live = "---\ndraft: false\nmenu:\n  hidden: true\n---\nRide."
    documents, said = read_folder({"a.md": live, name: matter + "Soon."})
    assert list(documents) == ["a.md"]
    assert f"'{name.partition('/')[0]}' (a draft" in said
    assert list(read_folder({}, include=name)[0]) == [name]


def test_unpublished_rows_are_left_out_and_named(save):
    rows = [{"id": at, "body": "Pull the lock hard.", "draft": at == 2} for at in (1, 2)]
    with pytest.warns(GistmapWarning, match="1 unpublished row .*'2'"):
        assert [it.id for it in read_documents(save(json.dumps(rows), "a.json"))] == ["1"]


@pytest.mark.parametrize(
    ("folders", "kept"),
    [
        (["0.9", "0.10", "0.4"], ["0.10"]),
        (["docs/v1", "docs/v2", "docs/next"], ["docs/v2"]),
        (["en/2.x", "en/stable"], ["en/stable"]),
        (["2023", "2024"], ["2023", "2024"]),
        (["releases/1.0", "releases/1.1"], ["releases/1.0", "releases/1.1"]),
    ],
)
def test_of_versions_side_by_side_the_newest_counts(read_folder, folders, kept):
    documents, said = read_folder({f"{it}/{page}.md": "Ride." for it in folders for page in "ab"})
    assert sorted({name.rpartition("/")[0] for name in documents}) == kept
    assert all(f"'{it}/'" in said for it in folders if it not in kept)
    assert len(read_folder({}, include=folders[0])[0]) == 2


def test_the_texts_own_file_is_no_document(read_folder, tmp_path):
    files = {"a.md": "Ride.", "tickets.txt": "How?", "mail/1.txt": "Why?"}
    documents, said = read_folder(
        files, without=[tmp_path / "tickets.txt", tmp_path / "mail", None]
    )
    assert list(documents) == ["a.md"]
    assert "'tickets.txt', 'mail' (the texts themselves)" in said


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("---\ndescription: >\n  Two\n  lines\n---\n# Fees\nPay.", "Fees\nTwo lines\nPay."),
        ('<Tip><Tab title="Why?">So.</Tab></Tip>', "Why? So."),
        ("| a |\n|---|\n| <Tab label={`Why?`}>So.</Tab> |", "a\nWhy? So."),
        ('<ParamField query="limit" type="int">\n  How many.\n</ParamField>', "limit\nHow many."),
        (
            "Write {{ customer.name }} to {{ site.title }}greet.",
            "Write {{ customer.name }} to greet.",
        ),
        ("Pay.[^1]\n\n[^1]: Cash\n[^2]: Or card", "Pay.\nCash\nOr card"),
        ("A.\n\n{% comment %}\nAsk\n\nsales\n{% endcomment %}\n\nB.", "A.\nB."),
        ("A {%- comment -%} no {%- endcomment -%} b.", "A b."),
        ("% Ask sales\n\nOnly 5\n% pay.", "Only 5 % pay."),
    ],
)
def test_markdown_gives_what_the_pages_reader_sees(save, source, text):
    assert read_documents(save(source, "x.mdx"))[0].text == text


@pytest.mark.parametrize(
    ("name", "piece"),
    [
        *(("x.rst", it) for it in ["*a ", "`a ", "|a ", ":a:", "**a\n", "[1", ".. a::\n "]),
        *(
            ("x.md", it)
            for it in ["<A b={", "{% comment %}", "{/* ", "``a", "import {\n", "!!! a "]
        ),
        *(("x.html", it) for it in ["<div>", "<code {%"]),
    ],
)
def test_markup_that_never_closes_leaves_the_text_before_it(save, name, piece):
    path = save("The start.\n\n" + piece * 2000, name)
    assert read_documents(path)[0].text.startswith("The start.")


def test_a_project_among_the_documents_is_neither_read_nor_named(read_folder, tmp_path):
    for name in ("out", "out/earlier-1", "."):
        with output_folder(tmp_path / name) as new:
            (new / "briefs").mkdir()
            for file in ("report.html", "texts.jsonl", "briefs/gap-1.md"):
                (new / file).write_text("Ours.")
            write_saved(new / "model", Saved("Model", {}, {}))
    ours = ["project.sqlite", "project.sqlite-wal", ".gistmap.lock", "briefs/gap-2.edited.md"]
    files = {f"{place}{name}": "Ours." for place in ("", "out/", "out/earlier-1/") for name in ours}
    documents, said = read_folder(files | {"a.md": "Ride.", "out/mine.md": "Dock."})
    assert (list(documents), said) == (["a.md", "out/mine.md"], "")
