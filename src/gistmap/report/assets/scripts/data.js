// The page's data, and ways to look things up. A text or a match is an index into its columns.

const data = JSON.parse(find("#data").textContent);
const { texts, matches } = data;
const isGaps = data.kind === "gaps";
const hasTopics = data.topics.length > 0;

const allTexts = texts.text.map((_, text) => text);
const topicById = new Map(data.topics.map((topic) => [topic.topic, topic]));
const documentById = new Map(data.documents.map((doc) => [doc.doc_id, doc]));
const matchesOfText = grouped(matches.text.keys(), (match) => matches.text[match]);
const trendOfTopic = grouped(data.trends, (row) => row.topic);
const groupsOfTopic = grouped(data.groups, (row) => row.topic);
const answersOfTopic = grouped(data.answers, (row) => row.topic);

const titleOf = (doc) => doc.title || doc.doc_id;
const matchesOf = (text) => matchesOfText.get(text) ?? [];
const documentOf = (match) => data.documents[matches.document[match]];
const statusOf = (text) => data.statuses[texts.status?.[text]];

/** The matches that count towards their documents' totals. */
function countedMatchesOf(text) {
  if (data.kind === "assign") return matchesOf(text);
  return matchesOf(text).slice(0, 1).filter((match) => matches.verdict[match] !== "none");
}

/** Parts of the page talk through these events, so that none needs to know the others. */
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
const listen = (name, react) => document.addEventListener(name, (event) => react(event.detail));

const opensTopic = (topic) => ({ onclick: () => announce("open-topic", topic) });
const opensDocument = (doc) => ({ onclick: () => announce("open-document", doc) });
const topicLink = (topic) => html("button.link", { dir: "auto", ...opensTopic(topic) }, topic.name);
const documentLink = (doc) =>
  html("button.link", { dir: "auto", ...opensDocument(doc) }, titleOf(doc));
