// The list of gaps: what to write, what to fix, and why.

const STRETCH = 120;
const ACTIONS = { write: "Write a new article", extend: "Extend an article", check: "Check it" };
const KINDS = {
  question: "Question",
  problem: "Problem",
  bug: "Bug",
  request: "Feature request",
  account: "Account matter",
  other: "Spam or other",
};

const peopleInWords = (count) => `${number(count)} ${count === 1 ? "person" : "people"}`;

const gapBadges = (gap) => [
  gap.change === "new" && badge("new"),
  badge(gap.trend),
  html("span.todo", ["confirmed", "candidate"].includes(gap.standing) && ACTIONS[gap.action]),
  html("span.standing", badge(gap.standing)),
];

/** The passage with the words of the gap's title marked. An excerpt starts where they are thickest. */
function markedPassage({ passage, name }, isExcerpt) {
  const characters = Array.from(passage);
  const spans = evidenceSpans([name], passage);
  const near = ([first]) => spans.filter(([at]) => at >= first && at < first + STRETCH).length;
  const [place] = (isExcerpt && spans.toSorted((a, b) => near(b) - near(a))[0]) || [0];
  const start = place > STRETCH ? characters.lastIndexOf(" ", place - STRETCH / 2) + 1 : 0;
  const shifted = spans.map((span) => span.map((at) => at - start));
  return written(
    "p",
    start > 0 && "… ",
    highlighted(characters.slice(start).join(""), shifted).map(withoutBlankLines),
  );
}

const missingWords = ({ missing }) =>
  missing.length > 0 &&
  html("div.missing", html("small", "The document never mentions"), chips(missing));

function nearestPassage(gap, isExcerpt) {
  const place = placeInDocument(gap.location, documentById.get(gap.doc_id));
  return [
    gap.passage &&
      html("blockquote.passage", markedPassage(gap, isExcerpt), place && html("small", place)),
    missingWords(gap),
  ];
}

const gapFacts = (gap) => [
  `${countOf(gap.texts, "text")} from ${peopleInWords(gap.people)}`,
  gap.checked ? `${number(gap.checked)} read` : "None read yet",
  gap.change === "open" && `${number(gap.texts_before)} by the last run`,
  gap.mean_score != null && `Mean rating ${gap.mean_score.toFixed(1)}`,
];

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
    html(
      "div",
      part(
        gap.action === "extend" ? "The article to extend" : "The nearest article",
        doc && [html("p.nearest", linkTo(doc)), nearestPassage(gap, isExcerpt)],
      ),
      part(
        "What staff replied",
        gap.answer && html("blockquote.passage", written("p", gap.answer)),
      ),
      part("What readers found lacking", outline),
    ),
  );
}

function gapRow(gap, longest) {
  const tone = { confirmed: "lacking", candidate: "doubtful" }[gap.standing] ?? "level";
  return html(
    "li",
    { "data-key": gap.address },
    html(
      "details.gap-row",
      { open: gap.rank === 0 && "" },
      html(
        "summary",
        html("span.rank", gap.gap),
        written("b.title", gap.name),
        html("span.judged", gapBadges(gap)),
        track([[tone, gap.people]], longest),
        html(
          "span.value",
          html("b", number(gap.people)),
          html("small", gap.people === 1 ? " person" : " people"),
        ),
      ),
      gapDetails(gap, true),
      html(
        "div.gap-foot",
        facts(
          html("a.hint", { href: gap.address }, "Read its texts, and the whole passage"),
          gapFacts(gap),
        ),
        controls.gapRow?.(gap),
      ),
    ),
  );
}

function closedGaps() {
  const gaps = data.gaps.filter((gap) => gap.standing === "closed");
  function draw(gap) {
    const doc = documentById.get(gap.doc_id);
    return html("li", linkTo(gap), doc && html("small", " Now see ", linkTo(doc)));
  }
  return part("Closed", gaps.length > 0 && paged(html("ul.earlier"), gaps, 8, draw));
}

function gapList() {
  const longest = greatest(listedGaps.map((gap) => gap.people));
  return [paged(html("ol.gap-list"), listedGaps, 10, (gap) => gapRow(gap, longest)), closedGaps()];
}

function fixList() {
  const draw = (fix) =>
    html(
      "li",
      html("h3", linkTo(documentById.get(fix.doc_id)), html("small", peopleInWords(fix.people))),
      quotes(fix.examples.slice(0, 2)),
      missingWords(fix),
    );
  return paged(html("ul.tones"), data.fixes, 6, draw, 24);
}

function kindChart() {
  const longest = greatest(data.kinds.map((row) => row.texts));
  const draw = (row) =>
    html(
      "li",
      html(
        "div.bar-row",
        html("span.name", KINDS[row.kind] ?? "Not known"),
        track(
          [
            ["main", row.checked],
            ["faint", row.texts - row.checked],
          ],
          longest,
        ),
        html(
          "span.value",
          html("b", number(row.texts)),
          html("small", `${number(row.checked)} read`),
        ),
      ),
    );
  return html("ol.bars", data.kinds.map(draw));
}
