// Checking gaps: one text beside its best passages.

const KIND_KEYS = { question: "Q", problem: "R", bug: "B", request: "F", account: "A", other: "O" };
/** The other kinds need no article, so nothing more need be said of them. */
const NEEDS_ARTICLE = ["question", "problem"];

function choosePassage(item, passage) {
  if (!item.passages.includes(passage)) item.passages = [passage, ...item.passages.slice(0, 8)];
  item.chosen = passage;
  drawItem();
}

/** Every title shows at once, with the chosen article's passage below them. */
function passageCards(item) {
  const { passages, chosen } = item;
  const [subject] = item.text.split("\n");
  const doc = documentById.get(chosen?.doc_id);
  const title = (passage, at) =>
    keyed(
      "button.pick",
      String(at + 1),
      passage.title || passage.doc_id,
      () => choosePassage(item, passage),
      {
        "aria-pressed": String(passage === chosen),
        title: passage.passage,
      },
    );
  return [
    html("div.titles", { role: "group", "aria-label": "The best articles" }, passages.map(title)),
    chosen &&
      html(
        "div.chosen",
        written(
          "p",
          highlighted(chosen.passage, evidenceSpans([subject], chosen.passage)).map(
            withoutBlankLines,
          ),
        ),
        doc &&
          html(
            "a.whole",
            { href: doc.address, "aria-keyshortcuts": "W" },
            html("kbd", { "aria-hidden": true }, "W"),
            " Whole article",
          ),
      ),
  ];
}

function documentSearch(item) {
  const box = html("input", {
    type: "search",
    dir: "auto",
    placeholder: "Search the documents ( / )",
    "aria-label": "Search the documents",
  });
  const results = html("div", { "aria-live": "polite" });
  function found(passage) {
    function choose() {
      box.value = "";
      find("#item").focus({ preventScroll: true });
      choosePassage(item, passage);
    }
    return html(
      "li",
      button("button.pick", passage.title || passage.doc_id, choose),
      written("p", passage.passage),
    );
  }
  function onsubmit(event) {
    event.preventDefault();
    const words = box.value.trim();
    const draw = (passages) =>
      passages.length
        ? html("ol.found", passages.map(found))
        : html("small", "No document has those words.");
    fill(results, words && fetched("search", { words }, draw));
  }
  const onkeydown = ({ key }) => key === "Escape" && find("#item").focus();
  return [
    html("form.search", { onsubmit, onkeydown }, box, html("button.plain", "Search")),
    results,
  ];
}

function checkCard(item) {
  item.chosen ??= item.passages[0];
  const { answered, kind } = item.said ?? {};
  const [subject, ...rest] = item.text.split("\n");
  const hasSubject = rest.length > 0 && subject.length < 200;
  const gap = gapWithId(item.gap_id);
  const verdict = (word, key, label) =>
    keyed(
      `button.plain.${word}`,
      key,
      label,
      () => decide({ answered: word, doc_id: word === "no" ? null : item.chosen?.doc_id }),
      {
        "aria-pressed": String(answered === word),
      },
    );
  const kindButton = ([word, key]) =>
    keyed(
      "button.quiet",
      key,
      KINDS[word],
      () => decide({ kind: word }, NEEDS_ARTICLE.includes(word)),
      {
        "aria-pressed": String(kind === word),
      },
    );
  return [
    html(
      "div.pair",
      html(
        "article.ticket",
        html(
          "small.why",
          item.is_random
            ? "Drawn at random, to measure the share unanswered"
            : gap
              ? ["From ", linkTo(gap)]
              : "From a need that may be a gap",
        ),
        hasSubject && written("h2", subject),
        html(
          "p.said",
          { ...theirWords, tabindex: item.text.length > 900 && 0 },
          withoutBlankLines(hasSubject ? rest.join("\n").trim() : item.text),
        ),
        itemFacts(item),
        fold(
          [html("kbd", { "aria-hidden": true }, "T"), " Whole thread"],
          () => wholeRow(item.key),
          { "aria-keyshortcuts": "T" },
        ),
      ),
      html("div.evidence", documentSearch(item), passageCards(item)),
    ),
    html(
      "div.verdicts",
      html(
        "div.row",
        { role: "group", "aria-labelledby": "asked" },
        html("b", { id: "asked" }, "Does the chosen article answer it?"),
        verdict("yes", "Y", "Yes"),
        verdict("partly", "P", "Partly"),
        verdict("no", "N", "No, none does"),
        moves(() => decide({})),
      ),
      html(
        "div.row.kinds",
        { role: "group", "aria-label": "Its kind" },
        Object.entries(KIND_KEYS).map(kindButton),
      ),
    ),
  ];
}

/** The list of gaps, beside the text. */
function gapPanel() {
  const row = (gap) =>
    html(
      "li",
      { "data-key": gap.address },
      html("span", linkTo(gap), " ", gap.standing !== "candidate" && badge(gap.standing)),
      html("small", { title: peopleInWords(gap.people) }, number(gap.people)),
    );
  return [
    html("h2", data.summary.headline),
    html(
      "p.note",
      data.summary.figures
        .slice(0, 2)
        .map(([value, label]) => html("span.line", bold(value), " ", label)),
    ),
    html("small.column", "People who ask"),
    paged(html("ol.live"), listedGaps, 15, row),
  ];
}

const editGap = (gap, edit) => save("edit", { gap: { gap_id: gap.id, ...edit } });

function gapActions(gap, more) {
  const isDismissed = gap.standing === "dismissed";
  async function copy({ currentTarget }) {
    try {
      await navigator.clipboard.writeText((await ask("brief", { id: gap.id })).brief);
      fill(currentTarget, "Copied");
    } catch (error) {
      fill(currentTarget, `Not copied: ${error.message}`);
    }
  }
  return html(
    "div.actions",
    button("button.plain", "Copy the brief", copy, { "aria-live": "polite" }),
    button("button.plain", isDismissed ? "Restore" : "Dismiss", () =>
      editGap(gap, { action: isDismissed ? "restore" : "dismiss" }),
    ),
    more,
  );
}

controls.gapRow = (gap) => gapActions(gap, html("a", { href: gap.address }, "Rename or merge"));

controls.gap = (gap) =>
  html(
    "div.edit",
    gapActions(gap),
    field("Title", textBox(gap.name, { required: "" }), "Rename", (title) =>
      editGap(gap, { title }),
    ),
    field(
      "Merge into",
      choice(
        "Choose a gap",
        listedGaps.filter((other) => other !== gap),
        "id",
      ),
      "Merge",
      async (id) => {
        if ((await editGap(gap, { action: `merge ${id}` })) !== null)
          replaceSheet(addressOf("gap", id));
      },
    ),
  );

controls.article = (doc) => wholeArticle(doc.doc_id);
