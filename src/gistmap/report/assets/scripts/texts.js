// Lists of texts, the search over them, and matches with their evidence.

/** The text with each [start, end] span marked. Spans are in order, and count code points. */
function highlighted(text, spans) {
  const characters = Array.from(text);
  const pieces = [];
  let done = 0;
  for (const [start, end] of spans) {
    pieces.push(characters.slice(done, start).join(""), html("mark", characters.slice(start, end).join("")));
    done = end;
  }
  return [...pieces, characters.slice(done).join("")];
}

function evidenceSpans(marks, terms) {
  const spans = [];
  for (let at = 0; at < marks.length; at += 3) {
    if (terms.has(marks[at + 2])) spans.push([marks[at], marks[at + 1]]);
  }
  return spans;
}

function matchCard(match) {
  const text = matches.text[match];
  const evidence = matches.evidence[match].map((entry) => data.evidence[entry]);
  const terms = new Set(evidence.flatMap((entry) => entry.terms));
  const passage = data.passages[matches.passage[match]];
  const side = (label, words, marks) =>
    html("div", label, written("p", highlighted(words, evidenceSpans(marks, terms))));
  return html("article.match",
    html("h4", documentLink(documentOf(match)), badge(matches.verdict[match]),
      html("small", `score ${matches.score[match].toFixed(3)}`)),
    passage && html("div.sides",
      side(html("small", "Text"), texts.text[text], data.marks[text] ?? []),
      side(html("small", "Passage", passage.location && [" · ", html("bdi", passage.location)]),
        passage.text, passage.marks)),
    evidence.length > 0 && chips(evidence.map((entry) => entry.label)));
}

function textFacts(text) {
  const topic = topicById.get(texts.topic?.[text]);
  const others = (texts.other_topics?.[text] ?? []).map((id) => topicById.get(id)).filter(Boolean);
  const figure = (label, value) => value != null && html("span", `${label} ${value}%`);
  return html("p.facts",
    html("span", `Text ${number(texts.row[text])}`),
    topic && html("span", "Topic: ", topicLink(topic)),
    others.map((other) => html("span", "Also: ", topicLink(other))),
    topic && figure("Confidence", texts.confidence[text]),
    figure("Coverage", texts.coverage?.[text]));
}

const textDetails = (text) => [textFacts(text), matchesOf(text).map(matchCard)];

/** Split by a pattern with one group, so that the odd pieces are the hits. */
const withHits = (words, pattern) =>
  pattern ? words.split(pattern).map((piece, at) => (at % 2 ? html("mark", piece) : piece)) : words;

function textRow(text, pattern, showsTopic) {
  const [best] = matchesOf(text);
  const [counted] = countedMatchesOf(text);
  const place = hasTopics
    ? showsTopic && topicById.get(texts.topic[text])?.name
    : showsTopic && counted !== undefined && titleOf(documentOf(counted));
  const body = html("div.opened");
  return html("li", html("details", { ontoggle: () => body.firstChild || fill(body, textDetails(text)) },
    html("summary",
      written("span.words", withHits(texts.text[text], pattern)),
      html("span.tags", place && written("small", place), badge(statusOf(text)), badge(matches.verdict[best]))),
    body));
}

// Search ignores case and the accents of Latin letters. Marks in other scripts are vowels.
const folded = (words) => words.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "");
const foldedTexts = [];

function searchPattern(words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words.length ? new RegExp(`(${escaped.join("|")})`, "iu") : null;
}

function textFilters(among) {
  const hasVerdict = (verdict) => (text) => matches.verdict[matchesOf(text)[0]] === verdict;
  const filters = [
    ["All texts", () => true],
    ["Strong match", hasVerdict("strong")],
    ["Weak match", hasVerdict("weak")],
    ["No match", hasVerdict("none")],
    ["Unsure of topic", (text) => statusOf(text) === "unsure"],
    ["Several topics", (text) => texts.other_topics?.[text]?.length],
    ["Set aside", (text) => texts.topic?.[text] === null],
  ];
  return filters.filter(([, keeps]) => among.some(keeps));
}

/** A search box over some texts, with the list of those that hold every word typed. */
function textBrowser(among, { showsTopic = false, onFound } = {}) {
  const filters = textFilters(among);
  const box = html("input", { type: "search", dir: "auto", placeholder: "Search for words", "aria-label": "Search the texts", oninput: update });
  const choice = html("select", { "aria-label": "Show only", onchange: update },
    filters.map(([label]) => html("option", label)));
  const count = html("span.count", { role: "status" });
  const results = html("div");

  function update() {
    const typed = box.value.split(/\s+/).filter(Boolean);
    const words = typed.map(folded);
    const keeps = filters[choice.selectedIndex]?.[1];
    const found = among.filter((text) => keeps(text) &&
      words.every((word) => (foldedTexts[text] ??= folded(texts.text[text])).includes(word)));
    const narrowed = words.length > 0 || choice.selectedIndex > 0;
    const pattern = searchPattern(typed);
    fill(count, narrowed && `${number(found.length)} of `, countOf(among.length, "text"),
      allTexts.length < data.total && " in the sample");
    fill(results, paged(html("ul.text-list"), found, 10, (text) => textRow(text, pattern, showsTopic), 50));
    onFound?.(narrowed ? found : null);
  }
  update();
  return html("div.browser", html("div.search", box, filters.length > 1 && choice, count), results);
}
