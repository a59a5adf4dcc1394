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

/** For a piece of a highlighted text. Blank lines would use up the few that a list shows. */
const withoutBlankLines = (piece) => piece.replace?.(/\n\s+/g, "\n") ?? piece;

/** A location, unless it only names its document again. */
const placeInDocument = (location, doc) =>
  location && ![doc?.doc_id, doc?.name].includes(location) && html("bdi", location);

function matchCard(match) {
  const text = matches.text[match];
  const evidence = matches.evidence[match];
  const passage = data.passages[matches.passage[match]];
  const place = placeInDocument(passage?.location, documentOf(match));
  const marked = (words) => written("p", highlighted(words, evidenceSpans(evidence, words)));
  return html(
    "article.match",
    html("h3", linkTo(documentOf(match)), !isGaps && badge(matches.verdict[match])),
    passage &&
      html(
        texts.text[text].length > 300 ? "div.sides.even" : "div.sides",
        html(
          "div",
          html("small", "Text"),
          marked(texts.text[text]),
          evidence.length > 0 && chips(evidence),
        ),
        html("div", html("small", "Passage", place && [" · ", place]), marked(passage.text)),
      ),
  );
}

const idInWords = (text) => idOf(text) != null && `${texts.id ? "Id" : "Row"} ${idOf(text)}`;

function textFacts(text) {
  const topic = topicOf(text);
  const sure = texts.coded?.[text]
    ? "from a person"
    : `${Math.min(texts.confidence?.[text], 99)}% sure`;
  const rating = texts.rating?.[text];
  const said = [
    idInWords(text),
    ...data.columns.map(
      ({ name, values, of }) =>
        values[of[text]] && [html("bdi", name), ": ", html("bdi", values[of[text]])],
    ),
    topic && [isCoded ? "Code: " : "Topic: ", linkTo(topic), ` (${sure})`],
    ...otherTopicsOf(text).map((other) => ["Also: ", linkTo(other)]),
    rating != null && [html("bdi", data.score_name), `: ${rating}`],
    TONES[texts.tone?.[text]],
    KINDS[texts.kind?.[text]],
  ];
  return html(
    "p.facts",
    said.filter(Boolean).map((fact) => html("span", fact)),
  );
}

const READERS = { person: "A person", agent: "An agent", model: "A language model" };
const ANSWERS = { yes: "Answered", partly: "Partly answered", no: "Unanswered" };

/** For gaps, the one verdict on a text: a reader's, or else the chance in `coverage`. */
function answerInWords(text) {
  const [verdict] = verdictsOf(text);
  if (!verdict) return false;
  const chance = `about ${clamp(texts.coverage[text], 1, 99)}%`;
  const gap = gapOf(text);
  const said = ANSWERS[texts.said?.[text]];
  return html(
    "p.verdict",
    said
      ? [html("b", `${said}.`), ` ${READERS[texts.checked[text]]} read it. `]
      : [
          html("b", `Probably ${verdict}.`),
          ` Nobody has checked it. gistmap puts the chance of an answer at ${chance}. `,
        ],
    gap && ["It is in the gap ", linkTo(gap), ". "],
    verdict === "answered" ? "This passage seems to:" : "This passage comes nearest:",
  );
}

/** Assigned documents all count. Otherwise the best match shows, and the runners-up on request. */
function textDetails(text, doc) {
  const isJudged = isGaps ? texts.answered[text] !== null : texts.text[text].trim();
  const isInDoc = (match) => documentOf(match) === doc;
  const found = isJudged ? matchesOf(text).toSorted((a, b) => isInDoc(b) - isInDoc(a)) : [];
  const first = data.kind === "assign" ? found.length : 1;
  const others = found.slice(first);
  return [
    textFacts(text),
    isGaps && answerInWords(text),
    found.slice(0, first).map(matchCard),
    others.length > 0 &&
      html(
        "details.aside",
        html("summary", `Next best: ${countOf(others.length, "document")}`),
        others.map(matchCard),
      ),
    controls.text?.(text),
  ];
}

/**
 * A line of a list. `spans` are marked in it, and it names the topics or documents `places`. In the
 * sheet of a document `doc`, it has that one's verdict.
 */
function textRow(text, spans, places, doc) {
  const body = html("div.opened");
  // Only doubts are flagged. An assignment has a verdict for each of its documents.
  const doubts = (within) =>
    verdictsOf(text, within)
      .filter((verdict) => ["unanswered", "none", "weak"].includes(verdict))
      .map(badge);
  const isByDocument = data.kind === "assign" && !doc;
  return html(
    "li",
    { "data-key": `text ${texts.key?.[text] ?? text}` },
    html(
      "details.text-row",
      {
        ontoggle: ({ target }) =>
          target.open && !body.firstChild && fill(body, textDetails(text, doc)),
      },
      html(
        "summary",
        written(
          "span.words",
          texts.text[text].trim()
            ? highlighted(texts.text[text], spans).map(withoutBlankLines)
            : html("small", "(blank)"),
        ),
        html(
          "span.tags",
          places.map((place) => html("span", named("small", place), isByDocument && doubts(place))),
          badge(statusOf(text)),
          !isByDocument && doubts(doc),
          texts.id && html("small.id", html("bdi", texts.id[text])),
        ),
      ),
      body,
    ),
  );
}
