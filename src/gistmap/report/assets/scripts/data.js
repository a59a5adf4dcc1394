// The page's data, and ways to look things up. A text or a match is an index into its columns.

const data = JSON.parse(find("#data").textContent);
const { texts, matches } = data;
const isGaps = data.kind === "gaps";
const hasTopics = data.topics.length > 0;

// An item is a theme, topic, gap or document. It knows its place in the charts, and the address
// that opens its sheet.
function giveAddresses(items, kind) {
  items.forEach((item, rank) => {
    const id = { topic: item.topic, gap: item.gap }[kind] ?? rank;
    Object.assign(item, { rank, kind, address: `#${kind}-${id}` });
  });
  return items;
}

const listedGaps = data.gaps.filter((gap) => gap.gap !== null);
const itemByAddress = new Map(
  [
    ...giveAddresses(data.themes, "theme"),
    ...giveAddresses(data.topics, "topic"),
    ...giveAddresses(listedGaps, "gap"),
    ...giveAddresses(data.documents, "document"),
  ].map((item) => [item.address, item]),
);

const allTexts = [...texts.text.keys()];
const topicById = new Map(data.topics.map((topic) => [topic.topic, topic]));
const documentById = new Map(data.documents.map((doc) => [doc.doc_id, doc]));
const matchesOfText = grouped(matches.text.keys(), (match) => matches.text[match]);

const countedTopics = data.topics.filter((topic) => topic.count > 0 && !topic.excluded);
for (const theme of data.themes) theme.topics = theme.topic.map((id) => topicById.get(id));

const gapOf = (text) => itemByAddress.get(`#gap-${texts.gap?.[text]}`);
const idOf = (text) => texts.id?.[text] ?? texts.row?.[text];
const topicOf = (text) => topicById.get(texts.topic?.[text]);
const otherTopicsOf = (text) =>
  (texts.other_topics?.[text] ?? []).map((id) => topicById.get(id)).filter(Boolean);
const statusOf = (text) => data.statuses[texts.status?.[text]];
const matchesOf = (text) => matchesOfText.get(text) ?? [];
const documentOf = (match) => data.documents[matches.document[match]];

/** The matches that count towards their documents' totals. */
function countedMatchesOf(text) {
  if (data.kind === "assign") return matchesOf(text);
  const counts = (match) => (isGaps ? texts.answered[text] : matches.verdict[match] !== "none");
  return matchesOf(text).slice(0, 1).filter(counts);
}

/** How well a text is served: by its best or its assigned matches, or only by those in `doc`. */
function verdictsOf(text, doc) {
  if (isGaps) return [["unanswered", "answered"][texts.answered[text]]];
  const judged = data.kind === "assign" ? matchesOf(text) : matchesOf(text).slice(0, 1);
  return judged
    .filter((match) => !doc || documentOf(match) === doc)
    .map((match) => matches.verdict[match]);
}

/** Each document's counted matches, best first. */
const matchesOfDocument = grouped(
  allTexts.flatMap(countedMatchesOf).sort((a, b) => matches.score[b] - matches.score[a]),
  documentOf,
);
const textsOf = (doc) => (matchesOfDocument.get(doc) ?? []).map((match) => matches.text[match]);

/** Parts of the page talk through these events, so that none needs to know the others. */
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
const listen = (name, react) => document.addEventListener(name, (event) => react(event.detail));

/** An item's name. It follows the reader's edits, wherever it stands. */
const nameOf = (item) => item.editedName ?? item.name;
const named = (selector, item, options) =>
  html(selector, { ...theirWords, "data-name": item.address, ...options }, nameOf(item));
const linkTo = (item) => named("a", item, { href: item.address });
