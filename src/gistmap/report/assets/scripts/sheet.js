// The sheet that opens at the side with one topic, document or text.

const sheet = find("#sheet");
/** The addresses that the reader followed to get to the open sheet. */
const trail = [];

const part = (title, content) => content && html("div.part", html("h3", title), content);
const tally = (rows) =>
  rows.length > 0 &&
  html(
    "ul.tally",
    rows
      .slice(0, 5)
      .map(([item, count]) => html("li", linkTo(item), html("small", countOf(count, "text")))),
  );

/** For a gap: its nearest document, and the phrases which that one lacks. */
function lackingParts(topic) {
  const nearest = documentById.get(topic.doc_id);
  return [
    part("Nearest document", nearest && linkTo(nearest)),
    part("Which doesn't mention", topic.missing.length > 0 && chips(topic.missing)),
  ];
}

function topicSheet(topic) {
  const own = allTexts.filter((text) => texts.topic[text] === topic.topic);
  own.sort(
    isLacking(topic)
      ? (a, b) => texts.coverage[a] - texts.coverage[b]
      : (a, b) => texts.confidence[b] - texts.confidence[a],
  );
  const answers = data.answers.filter((row) => row.topic === topic.topic);
  return {
    kicker: [
      `Topic ${topic.topic}`,
      topic.theme && topic.theme !== topic.name && [" · ", html("bdi", topic.theme)],
    ],
    heading: named("span", topic),
    neighbours: [data.topics[topic.rank - 1], data.topics[topic.rank + 1]],
    body: [
      html(
        "p.facts",
        badge(topic.verdict),
        badge(trendWord(topic)),
        html("span", `${countOf(topic.size, "text")} (${percent(topic.share)})`),
        isGaps && html("span", `${number(topic.unanswered)} unanswered`),
        topic.coverage != null && html("span", `Coverage ${percent(topic.coverage)}`),
      ),
      editForm(topic),
      part("Words", topic.words.length > 0 && chips(topic.words)),
      part("Examples", topic.examples.length > 0 && quotes(topic.examples)),
      isLacking(topic) && lackingParts(topic),
      part(
        "Documents that answer it most",
        tally(answers.map((row) => [data.documents[row.document], row.texts])),
      ),
      part("Over time", trendOf.has(topic) && trendChart(topic)),
      part(find("#groups-title")?.textContent, groupsOf.has(topic) && groupChart(topic, 30)),
      part(
        isLacking(topic) ? "Texts, least answered first" : "Texts, surest first",
        own.length > 0 && textBrowser(own),
      ),
    ],
  };
}

function documentSheet(doc) {
  const own = textsOf(doc);
  const verb = data.kind === "assign" ? "Given" : "Answers";
  const answers = data.answers.filter((row) => row.document === doc.rank);
  return {
    kicker: doc.name.endsWith(doc.doc_id) ? "Document" : html("bdi", doc.doc_id),
    heading: doc.name,
    neighbours: [data.documents[doc.rank - 1], data.documents[doc.rank + 1]],
    body: [
      html(
        "p.facts",
        html("span", `${verb} ${countOf(doc.texts, "text")}`),
        doc.strong > 0 && html("span", `${number(doc.strong)} strong`),
      ),
      part("Their main topics", tally(answers.map((row) => [topicById.get(row.topic), row.texts]))),
      part("Texts, best match first", own.length > 0 && textBrowser(own)),
    ],
  };
}

const textSheet = (text) => ({
  heading: "Text",
  body: [written("p.whole-text", texts.text[text]), textDetails(text)],
});

/** What the sheet shows for an address such as "#topic-3", or undefined if that names nothing. */
function sheetAt(address) {
  const [, kind, digits] = /^#(topic|document|text)-(\d+)$/.exec(address) ?? [];
  const id = Number(digits);
  if (kind === "topic" && topicById.has(id)) return topicSheet(topicById.get(id));
  if (kind === "document" && data.documents[id]) return documentSheet(data.documents[id]);
  if (kind === "text" && id < allTexts.length) return textSheet(id);
}

/** A button to the previous or next item. The focus stays on it, so that it can be pressed again. */
function stepButton(label, sign, other) {
  function onclick() {
    trail.pop();
    openSheet(other.address);
    sheet.querySelector(`[aria-label=${label}]`).focus();
  }
  return html(
    "button",
    { "aria-label": label, title: label, onclick, ...(!other && { disabled: "" }) },
    sign,
  );
}

/** Open the sheet for an address, and say whether there is one. */
function openSheet(address) {
  const shown = sheetAt(address);
  if (!shown) return false;
  if (!sheet.open) trail.length = 0;
  if (trail.at(-1) !== address) trail.push(address);
  const { kicker, neighbours, body } = shown;
  const heading = written("h2", shown.heading);
  Object.assign(heading, { id: "sheet-title", tabIndex: -1 });
  fill(
    sheet,
    html(
      "div.sheet-body",
      html(
        "div.sheet-bar",
        trail.length > 1 &&
          html("button.link", { onclick: () => openSheet(trail.splice(-2)[0]) }, "← Back"),
        html("small", kicker),
        html(
          "div.switch",
          neighbours && [
            stepButton("Previous", "‹", neighbours[0]),
            stepButton("Next", "›", neighbours[1]),
          ],
          html(
            "button",
            { "aria-label": "Close", title: "Close (Esc)", onclick: () => sheet.close() },
            "×",
          ),
        ),
      ),
      heading,
      body,
    ),
  );
  if (!sheet.open) sheet.showModal();
  heading.focus();
  sheet.scrollTop = 0;
  return true;
}

// Links open the sheet without moving the page. In a new tab, the same address opens it on load.
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!event.ctrlKey && !event.metaKey && openSheet(address)) event.preventDefault();
});
// The sheet's body fills it, so a press on the sheet itself is one on the backdrop.
sheet.addEventListener("mousedown", (event) => event.target === sheet && sheet.close());
