// The list of gaps: what to write, and why.

const VERY_LIKELY = 0.9;
const ACTIONS = { write: "Write a new article", extend: "Extend an article" };
const CHECKS = {
  confirmed: "A language model read its examples and nearest passages, and agreed.",
  dismissed: "A language model read its examples and nearest passages, and dismissed it.",
  unchecked: "The language model didn't check it.",
};

function gapBadges(gap) {
  const likely = gap.certainty >= VERY_LIKELY ? "Very likely" : "Likely";
  return [
    html("span.todo", ACTIONS[gap.action]),
    html("span.standing", badge(gap.standing) || likely),
    gap.change === "new" && badge("new"),
    gap.change === "open" && html("span.badge", `Still open, was ${number(gap.texts_before)}`),
  ];
}

function nearestPassage(gap) {
  const place = placeInDocument(gap.location, documentById.get(gap.doc_id));
  return [
    gap.passage &&
      html("blockquote.passage", written("p", gap.passage), place && html("small", place.at(-1))),
    gap.missing.length > 0 &&
      html("div.missing", html("small", "The document never mentions"), chips(gap.missing)),
  ];
}

function gapDetails(gap) {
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
      doc && [html("p.nearest", linkTo(doc)), nearestPassage(gap)],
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
      { open: gap.rank < 2 && "" },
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
      gapDetails(gap),
      html("a.hint.to-texts", { href: gap.address }, "Read its texts"),
    ),
  );
}

function closedGaps() {
  const closed = data.gaps.filter((gap) => gap.standing === "closed");
  function draw(gap) {
    const doc = documentById.get(gap.doc_id);
    return html(
      "li",
      written("b", gap.name),
      html(
        "small",
        ` had ${countOf(gap.texts_before, "text")}.`,
        doc && [" Nearest now: ", linkTo(doc)],
      ),
    );
  }
  return part(
    "Closed since the earlier run",
    closed.length > 0 && paged(html("ul.closed"), closed, 8, draw),
  );
}

function gapList() {
  const longest = greatest(listedGaps.map((gap) => gap.texts));
  return [paged(html("ol.gap-list"), listedGaps, 10, (gap) => gapRow(gap, longest)), closedGaps()];
}
