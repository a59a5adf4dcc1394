// The list of gaps: what to write, and why.

const VERY_LIKELY = 0.9;
const STRETCH = 120;
const ACTIONS = { write: "Write a new article", extend: "Extend an article" };
const CHECKS = {
  confirmed: "A language model read its examples and nearest passages, and agreed.",
  dismissed: "A language model read its examples and nearest passages, and dismissed it.",
  unchecked: "The language model didn't check it.",
};

function gapBadges(gap) {
  const likely = gap.certainty >= VERY_LIKELY ? "Very likely" : "Likely";
  return [
    gap.change === "new" && badge("new"),
    gap.change === "open" && html("span.badge", `Still open, was ${number(gap.texts_before)}`),
    html("span.todo", gap.standing !== "dismissed" && ACTIONS[gap.action]),
    html("span.standing", badge(gap.standing) || likely),
  ];
}

/** Where the first stretch of a passage with the most words of the gap's title starts. */
function bestStretch(marks) {
  let [best, most] = [0, 0];
  for (let first = 0; first < marks.length; first += 3) {
    const terms = new Set();
    for (let at = first; marks[at] < marks[first] + STRETCH; at += 3) terms.add(marks[at + 2]);
    if (terms.size > most) [best, most] = [marks[first], terms.size];
  }
  return best;
}

/** The passage with the words of the gap's title marked. An excerpt starts shortly before them. */
function markedPassage({ passage, marks }, isExcerpt) {
  const characters = Array.from(passage);
  const place = isExcerpt ? bestStretch(marks) : 0;
  const start = place > STRETCH ? characters.lastIndexOf(" ", place - STRETCH / 2) + 1 : 0;
  const spans = evidenceSpans(marks).map((span) => span.map((at) => at - start));
  return written(
    "p",
    start > 0 && "… ",
    highlighted(characters.slice(start).join(""), spans).map(withoutBlankLines),
  );
}

function nearestPassage(gap, isExcerpt) {
  const place = placeInDocument(gap.location, documentById.get(gap.doc_id));
  return [
    gap.passage &&
      html("blockquote.passage", markedPassage(gap, isExcerpt), place && html("small", place)),
    gap.missing.length > 0 &&
      html("div.missing", html("small", "The document never mentions"), chips(gap.missing)),
  ];
}

function gapDetails(gap, isExcerpt) {
  const doc = documentById.get(gap.doc_id);
  const outline =
    gap.outline?.length > 0 &&
    html(
      "ol.outline",
      gap.outline.map((line) => written("li", line)),
    );
  return html(
    "div.gap-details",
    part("What people ask", gap.examples.length > 0 && quotes(gap.examples)),
    part(
      gap.action === "extend" ? "The article to extend" : "The nearest article",
      doc && [html("p.nearest", linkTo(doc)), nearestPassage(gap, isExcerpt)],
    ),
    part("Outline, drafted by a language model", outline),
    gap.check && html("p.note", CHECKS[gap.check]),
  );
}

function gapRow(gap, longest) {
  const tone = gap.standing === "likely" ? "lacking" : "doubtful";
  return html(
    "li",
    html(
      "details.gap-row",
      { open: gap.rank === 0 && "" },
      html(
        "summary",
        html("span.rank", gap.gap),
        written("b.title", gap.name),
        html("span.judged", gapBadges(gap)),
        track([[tone, gap.texts]], longest),
        html(
          "span.value",
          html("b", number(gap.texts)),
          html("small", gap.texts === 1 ? " text" : " texts"),
        ),
      ),
      gapDetails(gap, true),
      html("a.hint.to-texts", { href: gap.address }, "Read its texts, and the whole passage"),
    ),
  );
}

/** An earlier run's gaps that aren't among today's. */
function earlierGaps(title, standing) {
  const gaps = data.gaps.filter((gap) => gap.standing === standing);
  function draw(gap) {
    const doc = standing === "closed" && documentById.get(gap.doc_id);
    return html(
      "li",
      written("b", gap.name),
      html(
        "small",
        ` had ${countOf(gap.texts_before, "text")}.`,
        doc && [" Now see ", linkTo(doc)],
      ),
    );
  }
  return part(title, gaps.length > 0 && paged(html("ul.earlier"), gaps, 8, draw));
}

function gapList() {
  const longest = greatest(listedGaps.map((gap) => gap.texts));
  return [
    paged(html("ol.gap-list"), listedGaps, 10, (gap) => gapRow(gap, longest)),
    earlierGaps("Closed since the earlier run", "closed"),
    earlierGaps("Still open, but too little asked now to be listed", "unlisted"),
  ];
}
