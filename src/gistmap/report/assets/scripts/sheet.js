// What the sheet at the side shows for a theme, topic, gap, document or text.

const tally = (rows) =>
  rows.length > 0 &&
  html(
    "ul.tally",
    rows
      .slice(0, 5)
      .map(([item, count]) => html("li", linkTo(item), html("small", countOf(count, "text")))),
  );

const facts = (...items) =>
  html(
    "p.facts",
    present(items).map((item) => (typeof item === "string" ? html("span", item) : item)),
  );

function textsPart(own) {
  const [title, order] = isGaps
    ? ["Texts, least answered first", (a, b) => texts.coverage[a] - texts.coverage[b]]
    : ["Texts, surest first", (a, b) => texts.confidence[b] - texts.confidence[a]];
  return part(title, own.length > 0 && textBrowser(own.sort(order)));
}

const sizeInWords = (item) => [
  countOf(item.count, "text") + (item.excluded ? "" : ` (${percent(item.count / data.counted)})`),
  isGaps && `${number(item.unanswered)} unanswered`,
];

const themeSheet = (theme) => ({
  kicker: "Theme",
  body: [
    facts(sizeInWords(theme)),
    part("Topics", sizeChart(theme.topics, 30)),
    textsPart(allTexts.filter((text) => theme.topics.includes(topicOf(text)))),
  ],
});

function topicSheet(topic) {
  const isMain = (text) => topicOf(text) === topic;
  const own = allTexts.filter(
    (text) =>
      isMain(text) || (data.counts_mentions && texts.other_topics[text]?.includes(topic.topic)),
  );
  const answers = data.answers.filter((row) => row.topic === topic.topic);
  const gaps = [...grouped(own.filter(gapOf), gapOf)].sort(([, a], [, b]) => b.length - a.length);
  const further = topic.mentions - topic.size;
  return {
    kicker: [
      `Topic ${topic.topic}`,
      topic.theme && topic.theme !== topic.name && [" · ", html("bdi", topic.theme)],
    ],
    body: [
      topic.description && written("p.description", topic.description),
      facts(
        topic.excluded && badge("excluded"),
        trendBadge(topic),
        sizeInWords(topic),
        further > 0 &&
          (data.counts_mentions
            ? `The main code of ${number(topic.size)}`
            : `Also mentioned in ${number(further)} more`),
      ),
      topic.copies > 0 && html("p.caveats", repeatInWords(topic), " ", excludeButton(topic)),
      editForm(topic),
      part("Words", topic.words.length > 0 && chips(topic.words)),
      part("Examples", topic.examples.length > 0 && quotes(topic.examples)),
      surveyParts(topic),
      part(
        allTexts.length < data.total
          ? "Gaps among its texts in the sample"
          : "Gaps among its texts",
        tally(gaps.map(([gap, members]) => [gap, members.length])),
      ),
      part(
        "Documents that answer it most",
        tally(answers.map((row) => [data.documents[row.document], row.texts])),
      ),
      part("Over time", trendOf.has(topic) && trendChart(topic)),
      data.groups.map((shares) =>
        part(`By ${shares.by}`, shares.rowOf.has(topic) && groupChart(shares, topic, 30)),
      ),
      textsPart(own),
    ],
  };
}

const gapSheet = (gap) => ({
  kicker: `Gap ${gap.gap}`,
  body: [
    facts(gapBadges(gap), countOf(gap.texts, "text")),
    gapDetails(gap),
    textsPart(allTexts.filter((text) => gapOf(text) === gap)),
  ],
});

function documentSheet(doc) {
  const own = textsOf(doc);
  const verb = data.kind === "assign" ? "Given" : "Answers";
  const answers = data.answers.filter((row) => row.document === doc.rank);
  const gaps = listedGaps.filter((gap) => gap.doc_id === doc.doc_id);
  return {
    kicker: doc.name.endsWith(doc.doc_id) ? "Document" : html("bdi", doc.doc_id),
    body: [
      facts(
        `${verb} ${countOf(doc.texts, "text")}`,
        doc.strong > 0 && `${number(doc.strong)} strong`,
      ),
      gaps.map((gap) =>
        part("Nearest to a gap", [
          html("p", linkTo(gap), " ", html("small", countOf(gap.texts, "text"))),
          nearestPassage(gap),
        ]),
      ),
      part(
        "Main topics of its texts",
        tally(answers.map((row) => [topicById.get(row.topic), row.texts])),
      ),
      part("Texts, best match first", own.length > 0 && textBrowser(own, doc)),
    ],
  };
}

const SHEETS = {
  theme: [themeSheet, data.themes],
  topic: [topicSheet, data.topics],
  gap: [gapSheet, listedGaps],
  document: [documentSheet, data.documents],
};

/** What the sheet shows for an address such as "#topic-3", or undefined if that names nothing. */
function sheetAt(address) {
  const item = itemByAddress.get(address);
  if (item) {
    const [build, items] = SHEETS[item.kind];
    const neighbours = [items[item.rank - 1], items[item.rank + 1]];
    return { heading: named("span", item), neighbours, ...build(item) };
  }
  const text = Number(/^#text-(\d+)$/.exec(address)?.[1]);
  if (text < allTexts.length) {
    return {
      heading: "Text",
      body: [written("p.whole-text", texts.text[text]), textDetails(text)],
    };
  }
}
