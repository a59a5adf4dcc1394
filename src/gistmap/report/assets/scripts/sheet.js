// What the sheet at the side shows for a theme, topic, gap, document or text.

/** The commonest of some texts' topics, gaps or documents. */
function tally(title, items) {
  const row = ([item, { length }]) => html("li", linkTo(item), html("small", countOf(length, "text")));
  const rows = commonest(items).map(row);
  return part(isSample() ? `${title}, in the sample` : title, rows.length > 0 && html("ul.tally", rows));
}

function textsPart(own) {
  const [title, order] = isGaps
    ? ["Texts, least answered first", (a, b) => texts.coverage[a] - texts.coverage[b]]
    : ["Texts, surest first", (a, b) => texts.confidence[b] - texts.confidence[a]];
  return part(title, own.length > 0 && textBrowser(own.sort(order)));
}

const sizeInWords = (item) => [
  countOf(item.count, "text"),
  !item.excluded &&
    `${percent(item.share)}${item.low == null ? "" : ` (${intervalInWords(item)})`}`,
  isGaps && `${number(item.unanswered)} seem unanswered`,
];

/** The texts that count for any of some topics. */
const textsWith = (topics) =>
  allTexts.filter(
    (text) =>
      topics.includes(topicOf(text)) ||
      (isCoded && otherTopicsOf(text).some((topic) => topics.includes(topic))),
  );

const themeSheet = (theme) => ({
  kicker: isCoded ? "Net" : "Theme",
  body: [
    facts(sizeInWords(theme)),
    part(`${data.unit}s`, sizeChart(theme.topics, 30)),
    textsPart(textsWith(theme.topics)),
  ],
});

function topicSheet(topic) {
  const own = textsWith([topic]);
  const further = topic.mentions - topic.size;
  return {
    kicker: [
      `${capital(data.unit)} ${topic.topic}`,
      topic.theme && topic.theme !== topic.name && [" · ", html("bdi", topic.theme)],
    ],
    body: [
      topic.description && written("p.description", topic.description),
      facts(
        topic.excluded && badge("excluded"),
        trendBadge(topic),
        sizeInWords(topic),
        further > 0 &&
          (isCoded
            ? `The main code of ${number(topic.size)}`
            : `Also mentioned in ${number(further)} more`),
      ),
      topic.copies > 0 && html("p.caveats", repeatInWords(topic)),
      controls.topic?.(topic),
      part("Words", topic.words.length > 0 && chips(topic.words)),
      part("Examples", topic.examples.length > 0 && quotes(topic.examples)),
      surveyParts(topic),
      tally("Gaps among its texts", own.map(gapOf)),
      tally("Documents that answer it most", own.flatMap(countedMatchesOf).map(documentOf)),
      part("Over time", trendOf(topic) && trendChart(topic)),
      data.groups.map((shares) =>
        part(
          `By ${columnName(shares.by)}`,
          shares.rowOf.has(topic) && groupChart(shares, topic, 30),
        ),
      ),
      textsPart(own),
    ],
  };
}

const gapSheet = (gap) => ({
  kicker: gap.gap ? `Gap ${gap.gap} of ${listedGaps.length}` : "Gap",
  body: [
    facts(badge(gap.standing), badge(gap.trend), gap.gap && gapFacts(gap)),
    controls.gap?.(gap),
    gapDetails(gap),
    textsPart(allTexts.filter((text) => gapOf(text) === gap)),
  ],
});

/** Only an address on the web becomes a link, since any other kind could run a script. */
const articleLink = ({ url }) =>
  /^https?:\/\//i.test(url ?? "") &&
  html("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open the article ↗");

const articleText = (text) =>
  html(
    "div.article",
    { ...theirWords, tabindex: 0 },
    text.split(/\n+/).map((line) => html("p", line)),
  );

function documentSheet(doc) {
  const own = textsOf(doc);
  const verb = data.kind === "assign" ? "Given" : "Answers";
  const gaps = listedGaps.filter((gap) => gap.doc_id === doc.doc_id);
  return {
    kicker: doc.name.endsWith(doc.doc_id) ? "Document" : html("bdi", doc.doc_id),
    body: [
      facts(
        `${verb} ${countOf(doc.texts, "text")}`,
        doc.strong > 0 && `${number(doc.strong)} strong`,
        articleLink(doc),
      ),
      part("The article", controls.article?.(doc) ?? (doc.text && articleText(doc.text))),
      gaps.map((gap) =>
        part("Nearest to a gap", [
          html("p", linkTo(gap), " ", html("small", countOf(gap.texts, "text"))),
          nearestPassage(gap),
        ]),
      ),
      tally("Main topics of its texts", own.map(topicOf)),
      part("Texts, best match first", own.length > 0 && textBrowser(own, doc)),
    ],
  };
}

const SHEETS = { theme: themeSheet, topic: topicSheet, gap: gapSheet, document: documentSheet };

/** What the sheet shows for an address such as "#topic-3". */
function sheetAt(address) {
  const item = itemByAddress.get(address);
  if (item) {
    const items = data[`${item.kind}s`];
    const neighbours = [items[item.rank - 1], items[item.rank + 1]];
    return { heading: item.name, neighbours, ...SHEETS[item.kind](item) };
  }
  const text = allTexts.find((each) => addressOfText(each) === address);
  if (text !== undefined) {
    return {
      heading: "Text",
      body: [written("p.whole-text", texts.text[text]), textDetails(text)],
    };
  }
  return {
    heading: "Not on this page",
    body: html("p", "What this address names has been merged or dropped, or is in other data."),
  };
}
