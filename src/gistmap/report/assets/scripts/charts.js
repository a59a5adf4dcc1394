// Sorted bar charts of topics and documents.

/** A row of a chart. `parts` are [tone, count] pairs, laid end to end on a scale of `longest`. */
function barRow(item, { mark, parts, longest, value, aside, example }) {
  const bars = parts
    .filter(([, count]) => count > 0)
    .map(([tone, count]) => html(`i.${tone}`, { style: { width: along(count / longest) } }));
  const point = (at) => () => announce("point", at);
  const hover = {
    onpointerenter: point(item),
    onpointerleave: point(),
    onfocus: point(item),
    onblur: point(),
  };
  return html(
    "li",
    html(
      "a.bar-row",
      { href: item.address, title: item.name, ...hover },
      html("span.name", named("span", item), mark),
      html("span.track", bars),
      html("span.value", html("b", value), aside && html("small", aside)),
      example && html("small.example", written("span", example)),
    ),
  );
}

function topicChart(first) {
  const longest = greatest(data.topics.map((topic) => topic.size));
  const newIds = data.changes.filter((row) => row.change === "new").map((row) => row.topic);
  const plain = ({ topic, size, share }) => ({
    mark: newIds.includes(topic) && badge("new"),
    parts: [["main", size]],
    value: number(size),
    aside: percent(share),
  });
  const split = ({ size, unanswered, verdict }) => ({
    mark: verdict !== "covered" && badge(verdict),
    parts: [
      ["lacking", unanswered],
      ["faint", size - unanswered],
    ],
    value: number(unanswered),
    aside: `of ${number(size)}`,
  });
  const found = data.topics.filter((topic) => topic.size > 0);
  return paged(html("ol.bars"), found, first, (topic) =>
    barRow(topic, { longest, example: topic.examples[0], ...(isGaps ? split : plain)(topic) }),
  );
}

function documentChart(first) {
  const used = data.documents.filter((doc) => doc.texts > 0);
  if (!used.length) return [html("p.empty-note", "No document matches any text.")];
  // Of a sample's documents only the totals are known.
  const isSplit = "strong" in used[0];
  const showsNone = data.kind === "assign" && used.some((doc) => doc.none);
  function draw(doc) {
    const { texts: count, strong = count } = doc;
    const none = showsNone ? doc.none : 0;
    return barRow(doc, {
      longest: used[0].texts,
      parts: [
        ["main", strong],
        ["faint", count - strong - none],
        ["lacking", none],
      ],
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
    return html(
      "li",
      html(
        `a.bar-row.${row.change}`,
        { href: topic.address },
        html("span.name", named("span", topic), badge(row.change)),
        html(
          "span.range",
          html("i.line", {
            style: { left: at(Math.min(row.before, row.after)), width: at(moved(row)) },
          }),
          html("i.dot.hollow", { style: { left: at(row.before) } }),
          html("i.dot", { style: { left: at(row.after) } }),
        ),
        html(
          "span.value",
          html("small", `${percent(row.before)} →`),
          html("b", percent(row.after)),
        ),
      ),
    );
  }
  const changed = rows.filter((row) => row.change !== "steady").length;
  return [
    html("div.legend", legendKey("dot.hollow", "Before"), legendKey("dot", "After")),
    paged(html("ol.bars"), rows, clamp(changed, 6, 20), draw),
  ];
}
