// Sorted bar charts of themes, topics and documents.

/** `parts` are [tone, count] pairs, laid end to end on a scale of `longest`. */
const track = (parts, longest) =>
  html(
    "span.track",
    parts
      .filter(([, count]) => count > 0)
      .map(([tone, count]) => html(`i.${tone}`, { style: { width: along(count / longest) } })),
  );

/** A row of a chart, which opens its item. */
function barRow(item, { mark, bar, value, aside, example }) {
  const point = (at) => () => announce("point", at);
  const hover = {
    onpointerenter: point(item),
    onpointerleave: point(),
    onfocus: point(item),
    onblur: point(),
  };
  return html(
    "li",
    { "data-key": item.address },
    html(
      "a.bar-row",
      { href: item.address, ...hover },
      html("span.name", named("span", item), mark),
      bar,
      html("span.value", html("b", value), aside && html("small", aside)),
      example && html("small.example", written("span", example)),
    ),
  );
}

const repeatInWords = ({ copies, repeated_text: text }) =>
  copies && [`${number(copies)} of these are the same text: “`, html("bdi", text), "”"];

const topicsInWords = (theme) =>
  theme.topics.length > 1 && [
    `${theme.topics.length} ${data.unit}s: `,
    theme.topics.map((topic, at) => [at > 0 && " · ", named("span", topic)]),
  ];

const intervalInWords = ({ low, high }) =>
  low != null && `${percent(low).replace("%", "")}–${percent(high)}`;

/** A share on a scale of `top`. A code's has its interval as a line. */
function shareBar({ share, low, high }, top) {
  const line = { style: { left: along(low / top), width: along((high - low) / top) } };
  const bar = track([["main", share]], top);
  if (isCoded && low != null) bar.append(html("i.interval", line));
  return bar;
}

/** Of themes or of topics. */
function sizeChart(items, first) {
  const longest = greatest(items.map((item) => item.count));
  const newIds = data.changes.filter((row) => row.change === "new").map((row) => row.topic);
  const widest = greatest(items.map((item) => item.high ?? item.share));
  const plain = (item) => ({
    bar: shareBar(item, widest),
    value: percent(item.share),
    aside: isCoded ? intervalInWords(item) : number(item.count),
  });
  const split = ({ judged, unanswered }) => ({
    bar: track(
      [
        ["lacking", unanswered],
        ["faint", judged - unanswered],
      ],
      longest,
    ),
    value: number(unanswered),
    aside: `of ${number(judged)}`,
  });
  return paged(html("ol.bars"), items, first, (item) =>
    barRow(item, {
      mark: [newIds.includes(item.topic) && badge("new"), item.copies > 0 && badge("repeated")],
      example: item.topics ? topicsInWords(item) : repeatInWords(item) || item.examples[0],
      ...(isGaps ? split : plain)(item),
    }),
  );
}

function documentChart(first) {
  const used = data.documents.filter((doc) => doc.texts > 0);
  if (!used.length) return [html("p.empty-note", "No document matches any text.")];
  // Of a sample's documents, and for gaps, there are only the totals.
  const isSplit = "strong" in used[0];
  const showsNone = data.kind === "assign" && used.some((doc) => doc.none);
  function draw(doc) {
    const { texts: count, strong = count } = doc;
    const none = showsNone ? doc.none : 0;
    return barRow(doc, {
      bar: track(
        [
          ["main", strong],
          ["faint", count - strong - none],
          ["lacking", none],
        ],
        used[0].texts,
      ),
      value: number(count),
      example: !hasTopics && texts.text[textsOf(doc)[0]],
    });
  }
  return [
    isSplit &&
      html(
        "div.legend",
        legendKey("main", BADGES.strong),
        legendKey("faint", BADGES.weak),
        showsNone && legendKey("lacking", BADGES.none),
      ),
    paged(html("ol.bars"), used, first, draw),
  ];
}

/** Shares before and after an update, as a hollow and a solid dot. */
function changeChart() {
  const order = ["new", "grew", "shrank", "steady"];
  const moved = (row) => Math.abs(row.after - row.before);
  const rows = data.changes
    .filter((row) => topicById.has(row.topic))
    .sort((a, b) => order.indexOf(a.change) - order.indexOf(b.change) || moved(b) - moved(a));
  const longest = greatest(rows.flatMap((row) => [row.before, row.after])) || 1;
  const at = (share) => along(share / longest);
  function draw(row) {
    const topic = topicById.get(row.topic);
    return barRow(topic, {
      mark: badge(row.change),
      bar: html(
        `span.range.${row.change}`,
        html("i.line", {
          style: { left: at(Math.min(row.before, row.after)), width: at(moved(row)) },
        }),
        html("i.dot.hollow", { style: { left: at(row.before) } }),
        html("i.dot", { style: { left: at(row.after) } }),
      ),
      value: percent(row.after),
      aside: `from ${percent(row.before)}`,
    });
  }
  const changed = rows.filter((row) => row.change !== "steady").length;
  return [
    html("div.legend", legendKey("dot.hollow", "Before"), legendKey("dot", "After")),
    paged(html("ol.bars"), rows, clamp(changed, 6, 20), draw),
  ];
}
