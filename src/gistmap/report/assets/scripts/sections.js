// Fill each section that the page has.

function lackingCards() {
  const topics = data.topics.filter(isLacking);
  const gaps = topics.filter((topic) => topic.verdict === "gap");
  return paged(
    html("ol.cards"),
    [...new Set([...gaps, ...topics])],
    gaps.length > 3 ? 6 : 3,
    (topic) =>
      html(
        "li",
        html("h3", linkTo(topic), badge(topic.verdict)),
        html("p.note", `${number(topic.unanswered)} of ${countOf(topic.size, "text")} unanswered`),
        quotes(topic.examples.slice(0, 3)),
        html("div.nearest", lackingParts(topic)),
      ),
    30,
  );
}

function documentLists() {
  const unused = data.documents.filter((doc) => doc.texts === 0);
  const list = unused.length
    ? paged(html("ul.unused"), unused, 18, (doc) => html("li", linkTo(doc)))
    : html("p.empty-note", "None. Every document answers a text.");
  if (!hasTopics) return list;
  return html(
    "div.columns",
    html("div", html("h3", "Answer the most texts"), documentChart(8)),
    html("div", html("h3", "Unused"), list),
  );
}

function themeTree() {
  const sizeOf = (topics) => topics.reduce((sum, topic) => sum + topic.size, 0);
  const bySize = [...data.topics].sort((a, b) => b.size - a.size);
  const themes = [...grouped(bySize, (topic) => topic.theme)].sort(
    (a, b) => sizeOf(b[1]) - sizeOf(a[1]),
  );
  // A theme that only repeats its one topic's name says nothing.
  const isBare = ([name, topics]) => !name || (topics.length === 1 && topics[0].name === name);
  const alone = themes.filter(isBare).flatMap(([, topics]) => topics);
  const leaf = (topic) =>
    html(
      "li",
      html("span", linkTo(topic), topic.verdict === "gap" && badge("gap")),
      html("small", number(topic.size)),
    );
  if (themes.length < 2 || alone.length === bySize.length) return html("ul.tree", bySize.map(leaf));
  const branch = ([name, topics]) =>
    html(
      "details",
      { open: "" },
      html("summary", written("b", name), html("small", number(sizeOf(topics)))),
      paged(html("ul"), topics, bySize.length > 60 ? 6 : Infinity, leaf),
    );
  return html(
    "div.tree",
    themes.filter((theme) => !isBare(theme)).map(branch),
    alone.length > 0 && branch(["On their own", alone]),
  );
}

const SECTIONS = {
  ranking: () => (hasTopics ? topicChart(11) : documentChart(10)),
  lacking: lackingCards,
  changes: changeChart,
  trends: trendCharts,
  groups: groupCharts,
  documents: documentLists,
  themes: themeTree,
  texts: () => textBrowser(allTexts),
};

document.body.classList.add("ready");
for (const [id, build] of Object.entries(SECTIONS)) {
  const content = find(`#${id} > .content`);
  if (content) fill(content, build());
}
if (data.map) startMap();
// Where matches are the finding, one with evidence is open from the start.
if (!hasTopics) {
  const first = allTexts.findIndex((text) => verdictsOf(text)[0] !== "none");
  findAll("#texts .text-row")[first]?.setAttribute("open", "");
}
// Paper has no buttons, so it gets the whole tree.
addEventListener("beforeprint", () =>
  findAll("#themes .more:not([hidden])").forEach((more) => more.click()),
);
addEventListener("hashchange", () => openSheet(location.hash));
openSheet(location.hash);
