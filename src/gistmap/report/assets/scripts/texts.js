// One text, and its matches with their evidence.

/** The text with each [start, end] span marked. Spans are in order, and count code points. */
function highlighted(text, spans) {
  const characters = Array.from(text);
  const pieces = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    pieces.push(
      characters.slice(done, start).join(""),
      html("mark", characters.slice(Math.max(start, done), end).join("")),
    );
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
  const marked = (words, marks) => written("p", highlighted(words, evidenceSpans(marks, terms)));
  return html(
    "article.match",
    html(
      "h3",
      linkTo(documentOf(match)),
      badge(matches.verdict[match]),
      html("small", `score ${matches.score[match].toFixed(3)}`),
    ),
    passage &&
      html(
        texts.text[text].length > 300 ? "div.sides.even" : "div.sides",
        html(
          "div",
          html("small", "Text"),
          marked(texts.text[text], data.marks[text] ?? []),
          evidence.length > 0 && chips(evidence.map((entry) => entry.label)),
        ),
        html(
          "div",
          html("small", "Passage", passage.location && [" · ", html("bdi", passage.location)]),
          marked(passage.text, passage.marks),
        ),
      ),
  );
}

function textFacts(text) {
  const topic = topicOf(text);
  const others = (texts.other_topics?.[text] ?? []).map((id) => topicById.get(id)).filter(Boolean);
  const figure = (label, value) => value != null && html("span", `${label} ${value}%`);
  return html(
    "p.facts",
    texts.row && html("span", `Text no. ${number(texts.row[text])}`),
    topic && html("span", "Topic: ", linkTo(topic)),
    others.map((other) => html("span", "Also: ", linkTo(other))),
    topic && figure("Confidence", texts.confidence[text]),
    figure("Coverage", texts.coverage?.[text]),
  );
}

/** Assigned documents all count. Otherwise the best match shows, and the runners-up on request. */
function textDetails(text) {
  const found = texts.text[text].trim() ? matchesOf(text) : [];
  const first = data.kind === "assign" ? found.length : 1;
  const others = found.slice(first);
  return [
    textFacts(text),
    found.slice(0, first).map(matchCard),
    others.length > 0 &&
      html(
        "details.runners-up",
        html("summary", `Next best: ${countOf(others.length, "document")}`),
        others.map(matchCard),
      ),
  ];
}

/** A line of a list. `spans` are marked in it, and it names the topics or documents `places`. */
function textRow(text, spans, places) {
  const body = html("div.opened");
  // Only doubts are flagged, and an assignment is as good as its weakest pair.
  const doubt = ["unanswered", "none", "weak"].find((verdict) =>
    verdictsOf(text).includes(verdict),
  );
  return html(
    "li",
    html(
      "details.text-row",
      { ontoggle: () => body.firstChild || fill(body, textDetails(text)) },
      html(
        "summary",
        written(
          "span.words",
          texts.text[text].trim() ? highlighted(texts.text[text], spans) : html("small", "(blank)"),
        ),
        html(
          "span.tags",
          places.map((place) => named("small", place)),
          badge(statusOf(text)),
          badge(doubt),
        ),
      ),
      body,
    ),
  );
}
