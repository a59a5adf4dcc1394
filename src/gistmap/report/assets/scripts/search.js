// Lists of texts, and the search over them.

function textFilters(among, doc) {
  const verdicts = isGaps
    ? ["unanswered", "answered"]
    : hasTopics
      ? []
      : ["strong", "weak", "none"];
  const filters = [
    ["All texts", () => true],
    ...verdicts.map((verdict) => [
      BADGES[verdict],
      (text) => verdictsOf(text, doc).includes(verdict),
    ]),
    ["Complaints", (text) => texts.tone?.[text] === -1],
    ["Praise", (text) => texts.tone?.[text] === 1],
    ["Coded by people", (text) => texts.coded?.[text]],
    ["Unsure of topic", (text) => statusOf(text) === "unsure"],
    ["Several topics", (text) => texts.others?.[text]?.length],
    ["Excluded", (text) => statusOf(text) === "excluded"],
    ["Set aside", (text) => texts.topic?.[text] === null],
  ];
  return filters.filter(([, keeps]) => among.some(keeps));
}

/** A text's topic or, without topics, its documents. */
const placesOf = (text) =>
  hasTopics ? [topicOf(text)].filter(Boolean) : countedMatchesOf(text).map(documentOf);

/** The topics or documents that hold the most of the texts found. */
function whereFound(found) {
  const counts = commonest(found.flatMap(placesOf));
  return (
    counts.length > 0 &&
    html(
      "p.facts.where",
      html("span", "Mostly in"),
      counts.map(([place, hits]) => html("span", linkTo(place), ` ${number(hits.length)}`)),
      data.map && html("a.to-map", { href: "#map" }, "See them on the map"),
    )
  );
}

/**
 * A search box over some texts, with the list of those found. They may be a document's. `list` draws
 * them in another way, given the texts and the function for their rows.
 */
function textBrowser(among, doc, list) {
  const isWhole = among === allTexts;
  const filters = textFilters(among, doc);
  // A survey's blank answers would fill the first page.
  const isBlank = (text) => statusOf(text) === "empty";
  const ordered = [...among.filter((text) => !isBlank(text)), ...among.filter(isBlank)];
  const box = html("input", {
    type: "search",
    dir: "auto",
    placeholder: texts.id ? "Words, a “phrase” or an id" : "Words, or a “phrase”",
    "aria-label": "Search the texts",
    oninput: update,
  });
  const choice = html(
    "select",
    { "aria-label": "Show only", oninput: update },
    filters.map(([label]) => html("option", label)),
  );
  const count = html("span.count", { role: "status" });
  const results = html("div");
  const browser = html(
    "div.browser",
    html("div.search", box, filters.length > 1 && choice, count),
    results,
  );

  function update() {
    const query = new Query(box.value);
    const [label, keeps] = filters[choice.selectedIndex];
    const found = query.find(ordered.filter(keeps));
    const isNarrowed = !query.isBlank || choice.selectedIndex > 0;
    const row = (text) =>
      textRow(
        text,
        spansOf(query.patterns, texts.text[text]),
        list ? present([topicOf(text), otherTopicsOf(text)]) : isWhole ? placesOf(text) : [],
        doc,
      );
    const asked = [box.value.trim(), choice.selectedIndex > 0 && label].filter(Boolean).join(", ");
    browser.classList.toggle("narrowed", isNarrowed);
    count.dataset.asked = asked;
    fill(
      count,
      isNarrowed && `${number(found.length)} of `,
      countOf(among.length, "text"),
      isSample() && " in the sample",
    );
    fill(
      results,
      list?.(found, row) ?? [
        isWhole && isNarrowed && whereFound(found),
        paged(html("ul.text-list"), found, 10, row, 50),
      ],
    );
    if (isWhole) announce("found", isNarrowed ? found : null);
  }
  if (isWhole) {
    listen("clear-search", () => {
      [box.value, choice.selectedIndex] = ["", 0];
      update();
    });
  }
  update();
  return browser;
}

function goToSearch(event) {
  const boxes = (find("#sheet[open]") ?? document).querySelectorAll("[type=search]");
  const box = [...boxes].find((each) => each.offsetParent);
  if (!box) return;
  event.preventDefault();
  box.closest("#texts")?.scrollIntoView();
  box.focus();
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) goToSearch(event);
});
