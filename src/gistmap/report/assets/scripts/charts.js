// Sorted bar charts of topics and documents.

/** A row of a chart. `parts` are [tone, count] pairs, laid end to end on a scale of `longest`. */
function barRow({ name, mark, parts, longest, value, aside, opens, key }) {
  const bars = parts.filter(([, count]) => count > 0).map(([tone, count]) =>
    html(`i.${tone}`, { style: { width: along(count / longest) } }));
  const point = (at) => () => announce("point", at);
  const hover = { onpointerenter: point(key), onpointerleave: point(), onfocus: point(key), onblur: point() };
  return html("li", html("button.bar-row", { ...opens, ...hover, title: name },
    html("span.name", written("span", name), mark),
    html("span.track", bars),
    html("span.value", html("b", value), aside && html("small", aside))));
}

function topicChart(first) {
  const longest = greatest(data.topics.map((topic) => topic.size));
  const plain = ({ size, share }) => (
    { parts: [["main", size]], value: number(size), aside: percent(share) });
  const split = ({ size, unanswered, verdict }) => ({
    mark: verdict !== "covered" && badge(verdict),
    parts: [["lacking", unanswered], ["rest", size - unanswered]],
    value: number(unanswered),
    aside: `of ${number(size)}`,
  });
  return [
    isGaps && html("div.legend", legendKey("lacking", "Unanswered"), legendKey("rest", "Answered")),
    paged(html("ol.bars"), data.topics, first, (topic) => barRow({
      name: topic.name, longest, opens: opensTopic(topic), key: topic.topic,
      ...(isGaps ? split : plain)(topic),
    })),
  ];
}

function documentChart(first) {
  const used = data.documents.filter((doc) => doc.texts > 0);
  if (!used.length) return [html("p.empty-note", "No document matches any text.")];
  const weaker = data.kind === "assign" ? "Weak or no match" : "Weak match";
  return [
    html("div.legend", legendKey("main", "Strong match"), legendKey("faint", weaker)),
    paged(html("ol.bars"), used, first, (doc) => barRow({
      name: titleOf(doc), longest: used[0].texts, opens: opensDocument(doc), key: doc.doc_id,
      parts: [["main", doc.strong], ["faint", doc.texts - doc.strong]],
      value: number(doc.texts),
    })),
  ];
}

/** Shares before and after an update, as a hollow and a solid dot. */
function changeChart() {
  const order = ["new", "grew", "shrank", "steady"];
  const moved = (row) => Math.abs(row.after - row.before);
  const rows = [...data.changes].sort(
    (a, b) => order.indexOf(a.change) - order.indexOf(b.change) || moved(b) - moved(a));
  const longest = greatest(rows.flatMap((row) => [row.before, row.after])) || 1;
  const at = (share) => along(share / longest);
  const draw = (row) => html("li", html(`button.bar-row.change.${row.change}`,
    topicById.has(row.topic) ? opensTopic(topicById.get(row.topic)) : { disabled: "" },
    html("span.name", written("span", row.name), badge(row.change)),
    html("span.range",
      html("i.line", { style: { left: at(Math.min(row.before, row.after)), width: at(moved(row)) } }),
      html("i.dot.hollow", { style: { left: at(row.before) } }),
      html("i.dot", { style: { left: at(row.after) } })),
    html("span.value", html("small", `${percent(row.before ?? 0)} →`), html("b", percent(row.after)))));
  const changed = rows.filter((row) => row.change !== "steady").length;
  return [
    !changed && html("p.empty-note", "No topic is new, and none clearly grew or shrank."),
    html("div.legend", legendKey("dot.hollow", "Before"), legendKey("dot", "After")),
    paged(html("ol.bars"), rows, Math.min(Math.max(changed, 6), 20), draw),
  ];
}
