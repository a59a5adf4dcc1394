// The sheet that opens at the side with one topic, document or text.

const sheet = find("#sheet");

function showSheet(kicker, title, steps, ...body) {
  const heading = html("h2", { id: "sheet-title", dir: "auto", tabindex: -1 }, title);
  fill(sheet, html("div.sheet-body",
    html("div.sheet-bar", written("small", kicker), html("div.switch", steps,
      html("button", { "aria-label": "Close", title: "Close (Esc)", onclick: () => sheet.close() }, "×"))),
    heading, ...body));
  if (!sheet.open) sheet.showModal();
  heading.focus();
  sheet.scrollTop = 0;
}

/** Buttons to the previous and the next item. Focus stays on the one pressed. */
function stepButtons(items, item, event) {
  return [["Previous", "‹", -1], ["Next", "›", 1]].map(([label, sign, step]) => {
    const other = items[items.indexOf(item) + step];
    const onclick = () => {
      announce(event, other);
      sheet.querySelector(`[aria-label=${label}]`).focus();
    };
    return html("button", { "aria-label": label, title: label, onclick, ...(!other && { disabled: "" }) }, sign);
  });
}

const part = (title, content) => content && html("div.part", html("h3", title), content);
const tally = (rows) => rows.length > 0 &&
  html("ul.tally", rows.map(([link, count]) => html("li", link, html("small", countOf(count, "text")))));

/** For a gap: its nearest document, and the phrases which that one lacks. */
function lackingParts(topic) {
  const nearest = documentById.get(topic.doc_id);
  return [
    part("Nearest document", nearest && documentLink(nearest)),
    part("It lacks", topic.missing?.length > 0 && chips(topic.missing)),
  ];
}

listen("open-topic", (topic) => {
  const id = topic.topic;
  const own = allTexts.filter((text) => texts.topic[text] === id);
  own.sort((a, b) => texts.confidence[b] - texts.confidence[a]);
  const answers = (answersOfTopic.get(id) ?? []).map(
    (row) => [documentLink(documentById.get(row.doc_id)), row.texts]);
  const trend = trendOfTopic.get(id);
  showSheet(`Topic ${id}${topic.theme ? ` · ${topic.theme}` : ""}`, topic.name,
    stepButtons(data.topics, topic, "open-topic"),
    html("p.facts", badge(topic.verdict), badge(trend?.[0].trend),
      html("span", `${countOf(topic.size, "text")} (${percent(topic.share)})`),
      isGaps && html("span", `${number(topic.unanswered)} unanswered`),
      topic.coverage != null && html("span", `Coverage ${percent(topic.coverage)}`)),
    editForm(topic),
    part("Words", topic.words?.length > 0 && chips(topic.words)),
    part("Examples", topic.examples?.length > 0 && quotes(topic.examples)),
    isGaps && topic.verdict !== "covered" && lackingParts(topic),
    part("Documents that answer it", tally(answers)),
    part("Over time", trend && trendChart(trend)),
    part("By group", groupsOfTopic.has(id) && groupChart(groupsOfTopic.get(id), 50)),
    part("Texts, surest first", own.length > 0 && textBrowser(own)));
});

listen("open-document", (doc) => {
  const matchIn = (text) => countedMatchesOf(text).find((match) => documentOf(match) === doc);
  const own = allTexts.filter((text) => matchIn(text) !== undefined);
  own.sort((a, b) => matches.score[matchIn(b)] - matches.score[matchIn(a)]);
  const topics = data.answers.filter((row) => row.doc_id === doc.doc_id && topicById.has(row.topic));
  showSheet(doc.title ? doc.doc_id : "Document", titleOf(doc),
    stepButtons(data.documents, doc, "open-document"),
    html("p.facts",
      html("span", `${data.kind === "assign" ? "Assigned" : "Answers"} ${countOf(doc.texts, "text")}`),
      doc.texts > 0 && html("span", `${number(doc.strong)} strong`)),
    part("Topics that it answers",
      tally(topics.map((row) => [topicLink(topicById.get(row.topic)), row.texts]))),
    part("Texts, best match first", own.length > 0 && textBrowser(own)));
});

listen("open-text", (text) => {
  showSheet(null, `Text ${number(texts.row[text])}`, null,
    written("p.whole-text", texts.text[text]), textDetails(text));
});

// The sheet's body fills it, so a press on the sheet itself is one on the backdrop.
sheet.addEventListener("mousedown", (event) => event.target === sheet && sheet.close());
