// The lists of all documents and all topics.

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
  const sizeOf = (topics) => sum(topics.map((topic) => (topic.excluded ? 0 : topic.count)));
  const bySize = data.topics.toSorted((a, b) => b.count - a.count);
  const themes = [...grouped(bySize, (topic) => topic.theme)].sort(
    (a, b) => sizeOf(b[1]) - sizeOf(a[1]),
  );
  // A theme that only repeats its one topic's name says nothing.
  const isBare = ([name, topics]) => !name || (topics.length === 1 && topics[0].name === name);
  const alone = themes.filter(isBare).flatMap(([, topics]) => topics);
  const leaf = (topic) =>
    html(
      "li",
      html("span", linkTo(topic), topic.excluded && badge("excluded")),
      html("small", number(topic.count)),
    );
  if (themes.length < 2 || alone.length === bySize.length) return html("ul.tree", bySize.map(leaf));
  const branch = ([name, topics]) =>
    html(
      "details",
      { open: "", "data-key": `theme ${name}` },
      // A text may have several of a theme's codes, so their counts don't add up.
      html(
        "summary",
        written("b", name),
        !isCoded && html("small", number(sizeOf(topics))),
      ),
      paged(html("ul"), topics, bySize.length > 60 ? 6 : Infinity, leaf),
    );
  return html(
    "div.tree",
    themes.filter((theme) => !isBare(theme)).map(branch),
    alone.length > 0 && branch(["On their own", alone]),
  );
}
