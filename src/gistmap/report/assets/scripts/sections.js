// Fill each section that the page has.

function lackingCards() {
  const withVerdict = (verdict) => data.topics.filter((topic) => topic.verdict === verdict);
  const topics = data.topics.filter((topic) => topic.verdict !== "covered");
  return paged(html("ol.cards"), topics, withVerdict("gap").length > 3 ? 6 : 3, (topic) => html(`li.${topic.verdict}`,
    html("h3", topicLink(topic), badge(topic.verdict)),
    html("p.note", `${number(topic.unanswered)} of ${countOf(topic.size, "text")} unanswered`),
    quotes((topic.examples ?? []).slice(0, 3)),
    lackingParts(topic)), 30);
}

function documentLists() {
  const unused = data.documents.filter((doc) => doc.texts === 0);
  const busiest = hasTopics && html("div", html("h3", "Answer the most texts"), documentChart(8));
  return html("div.columns", busiest, html("div",
    html("h3", data.kind === "assign" ? "Left without a text" : "No text needs these"),
    unused.length
      ? paged(html("ul.unused"), unused, 12, (doc) => html("li", documentLink(doc)))
      : html("p.empty-note", "None: every document has at least one text.")));
}

function themeTree() {
  const sizeOf = (topics) => topics.reduce((sum, topic) => sum + topic.size, 0);
  const bySize = [...data.topics].sort((a, b) => b.size - a.size);
  const themes = [...grouped(bySize, (topic) => topic.theme)].sort((a, b) => sizeOf(b[1]) - sizeOf(a[1]));
  const pending = new Map(data.topics.map((topic) => [topic, written("em")]));
  listen("edited", () => pending.forEach((node, topic) => fill(node, editInWords(topic))));
  const leaves = (topics) => html("ul", topics.map((topic) => html("li",
    html("span", topicLink(topic), topic.verdict === "gap" && badge("gap"), pending.get(topic)),
    html("small", number(topic.size)))));
  if (themes.length < 2) return html("div.tree.flat", leaves(bySize));
  return html("div.tree", themes.map(([name, topics]) => html("details", { open: "" },
    html("summary", written("b", name || "Other topics"), html("small", number(sizeOf(topics)))),
    leaves(topics))));
}

const SECTIONS = {
  ranking: () => (hasTopics ? topicChart : documentChart)(15),
  lacking: lackingCards,
  changes: changeChart,
  trends: trendCharts,
  groups: groupCharts,
  documents: documentLists,
  themes: themeTree,
  texts: () => textBrowser(allTexts, { showsTopic: true, onFound: (found) => announce("found", found) }),
};

for (const [id, build] of Object.entries(SECTIONS)) {
  const content = find(`#${id} > .content`);
  if (content) fill(content, build());
}
if (data.map) startMap();
document.body.classList.add("ready");
