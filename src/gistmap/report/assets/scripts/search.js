// Lists of texts, and the search over them.

// Search ignores case and the accents of Latin letters. Marks in other scripts are vowels.
const folded = (words) =>
  words
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/ς/g, "σ")
    .replace(/’/g, "'");
const foldedTexts = [];

/** Where the folded `words` stand in a text, as spans of its own code points. */
function hitsIn(text, words) {
  const pieces = Array.from(text, folded);
  const origins = pieces.flatMap((piece, at) => Array(piece.length).fill(at));
  const plain = pieces.join("");
  const spans = [];
  for (const word of words) {
    for (let at = plain.indexOf(word); at >= 0; at = plain.indexOf(word, at + word.length)) {
      spans.push([origins[at], origins[at + word.length - 1] + 1]);
    }
  }
  return spans.sort((a, b) => a[0] - b[0]);
}

function textFilters(among) {
  const verdicts = isGaps
    ? ["unanswered", "answered"]
    : hasTopics
      ? []
      : ["strong", "weak", "none"];
  const filters = [
    ["All texts", () => true],
    ...verdicts.map((verdict) => [BADGES[verdict], (text) => verdictsOf(text).includes(verdict)]),
    ["Unsure of topic", (text) => statusOf(text) === "unsure"],
    ["Several topics", (text) => texts.other_topics?.[text]?.length],
    ["Set aside", (text) => texts.topic?.[text] === null],
  ];
  return filters.filter(([, keeps]) => among.some(keeps));
}

/** A text's topic or, without topics, its documents. */
const placesOf = (text) =>
  hasTopics ? [topicOf(text)].filter(Boolean) : countedMatchesOf(text).map(documentOf);

/** The topics or documents that hold the most of the texts found. */
function whereFound(found) {
  const counts = [...grouped(found.flatMap(placesOf), (place) => place)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, 5);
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

/** A search box over some texts, with the list of those that hold every word typed. */
function textBrowser(among) {
  const isWhole = among === allTexts;
  const filters = textFilters(among);
  const box = html("input", {
    type: "search",
    dir: "auto",
    placeholder: "Search for words",
    "aria-label": "Search the texts",
    oninput: update,
  });
  const choice = html(
    "select",
    { "aria-label": "Show only", onchange: update },
    filters.map(([label]) => html("option", label)),
  );
  const count = html("span.count", { role: "status" });
  const results = html("div");

  function update() {
    const words = folded(box.value).split(/\s+/).filter(Boolean);
    const keeps = filters[choice.selectedIndex]?.[1];
    const found = among.filter(
      (text) =>
        keeps(text) &&
        words.every((word) => (foldedTexts[text] ??= folded(texts.text[text])).includes(word)),
    );
    const isNarrowed = words.length > 0 || choice.selectedIndex > 0;
    const row = (text) =>
      textRow(text, hitsIn(texts.text[text], words), isWhole ? placesOf(text) : []);
    fill(
      count,
      isNarrowed && `${number(found.length)} of `,
      countOf(among.length, "text"),
      allTexts.length < data.total && " in the sample",
    );
    fill(
      results,
      isWhole && isNarrowed && whereFound(found),
      paged(html("ul.text-list"), found, 10, row, 50),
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
  return html("div.browser", html("div.search", box, filters.length > 1 && choice, count), results);
}

function goToSearch(event) {
  event.preventDefault();
  const sheet = find("#sheet[open]");
  if (!sheet) find("#texts").scrollIntoView();
  (sheet ?? find("#texts")).querySelector("[type=search]")?.focus();
}

find(".to-search").addEventListener("click", goToSearch);
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) goToSearch(event);
});
