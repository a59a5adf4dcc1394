// The page's data, and ways to look things up. A text or a match is an index into its columns.

/** One question's findings. The app loads new ones after each decision. */
let data, texts, matches, isGaps, isCoded, hasTopics, allTexts, listedGaps, countedTopics;
let itemByAddress, topicById, documentById, gapByRank, matchesOfText, matchesOfDocument;
/** Ends the listeners of the page as it was last drawn. */
let drawing = new AbortController();

/** What the app adds to the page. The report file has none of it. */
const controls = {};

/** An address lasts from run to run, since it holds an id or a name, and never a rank. */
const addressOf = (kind, id) =>
  `#${data.place ? `${data.place + 1}/` : ""}${kind}-${encodeURIComponent(id)}`;

/** An item is a theme, topic, gap or document. It knows its place in the charts, and its address. */
function asItems(items, kind, idField) {
  return items.map((item, rank) =>
    Object.assign(item, { rank, kind, address: addressOf(kind, item[idField]) }),
  );
}

const indexed = (items, field) => new Map(items.map((item) => [item[field], item]));

function load(next) {
  drawing.abort();
  drawing = new AbortController();
  data = next;
  ({ texts, matches } = data);
  theirWords.lang = data.language;
  isGaps = data.kind === "gaps";
  // A text counts for each of its codes, but only for its first topic.
  isCoded = data.unit === "code";
  hasTopics = data.topics.length > 0;
  allTexts = [...texts.text.keys()];
  listedGaps = data.gaps.filter((gap) => gap.gap !== null);
  countedTopics = data.topics.filter((topic) => topic.count > 0 && !topic.excluded);
  const items = [
    asItems(data.themes, "theme", "name"),
    asItems(data.topics, "topic", "topic"),
    asItems(data.gaps, "gap", "id"),
    asItems(data.documents, "document", "doc_id"),
  ];
  itemByAddress = indexed(items.flat(), "address");
  topicById = indexed(data.topics, "topic");
  documentById = indexed(data.documents, "doc_id");
  gapByRank = indexed(listedGaps, "gap");
  for (const theme of data.themes) theme.topics = theme.topic.map((id) => topicById.get(id));
  for (const shares of present([data.trends, data.groups])) {
    shares.rowOf = new Map(shares.topics.map((row) => [topicById.get(row.topic), row]));
  }
  matchesOfText = grouped(matches.text.keys(), (match) => matches.text[match]);
  // Each document's counted matches, best first.
  matchesOfDocument = grouped(
    allTexts.flatMap(countedMatchesOf).sort((a, b) => matches.score[b] - matches.score[a]),
    documentOf,
  );
}

/** A value that is worked out when first needed, and again for new data. */
function derived(make) {
  const made = new WeakMap();
  return () => made.get(data) ?? made.set(data, make()).get(data);
}

const gapOf = (text) => gapByRank.get(texts.gap?.[text]);
const gapWithId = (id) => itemByAddress.get(addressOf("gap", id));
const idOf = (text) => texts.id?.[text] ?? texts.row?.[text];
const addressOfText = (text) => addressOf("text", idOf(text) ?? text);
const topicOf = (text) => topicById.get(texts.topic?.[text]);
const otherTopicsOf = (text) =>
  (texts.others?.[text] ?? []).map((id) => topicById.get(id)).filter(Boolean);
const statusOf = (text) => data.statuses[texts.status?.[text]];
const matchesOf = (text) => matchesOfText.get(text) ?? [];
const documentOf = (match) => data.documents[matches.document[match]];
const textsOf = (doc) => (matchesOfDocument.get(doc) ?? []).map((match) => matches.text[match]);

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

/** Parts of the page talk through these events, so that none needs to know the others. */
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
const listen = (name, react) =>
  document.addEventListener(name, (event) => react(event.detail), { signal: drawing.signal });

const named = (selector, item, options) => html(selector, { ...theirWords, ...options }, item.name);
const linkTo = (item) => named("a", item, { href: item.address });
