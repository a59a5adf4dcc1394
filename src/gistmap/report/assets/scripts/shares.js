// Topics' shares over time and by group, with their intervals.

const shareInWords = (label, row) =>
  `${label}: ${percent(row.share)} (${percent(row.low)} to ${percent(row.high)}), ` +
  `${number(row.texts)} of ${countOf(row.total, "text")}`;

/** A round top for an axis. The wide interval of a tiny period or group may run off it. */
function ceiling(rows) {
  const top = greatest(rows.map((row) => Math.min(row.high, 1.6 * row.share))) || 0.01;
  const unit = 10 ** Math.floor(Math.log10(top));
  return Math.min(1, unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= top));
}

function trendChart(periods) {
  const rows = periods.filter((row) => row.total > 0);
  const top = ceiling(rows);
  const step = 100 / Math.max(periods.length - 1, 1);
  const x = (row) => step * periods.indexOf(row);
  const y = (share) => 100 - (100 * share) / top;
  // A lone period is drawn across the whole width, since one point makes no line.
  const points = (field) => rows.length === 1
    ? [0, 100].map((edge) => `${edge},${y(rows[0][field])}`)
    : rows.map((row) => `${x(row)},${y(row[field])}`);
  const ends = [rows[0], rows.at(-1)].filter(Boolean).map((row) => shareInWords(row.period, row));
  return html(`div.trend.${periods[0].trend}`,
    html("small.top", percent(top).replace(".0", "")),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": ends.join("; ") },
      svg("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
      svg("polyline", { points: points("share").join(" ") }),
      rows.map((row) => svg("rect", { x: x(row) - step / 2, width: step, height: 100 },
        svg("title", shareInWords(row.period, row))))),
    html("div.axis", html("small", periods[0].period), html("small", periods.at(-1).period)));
}

/** The topics that `rowsOfTopic` covers, with those that have a notable row first. */
function notableFirst(rowsOfTopic, isNotable) {
  const topics = data.topics.filter((topic) => rowsOfTopic.has(topic.topic));
  const notable = topics.filter((topic) => rowsOfTopic.get(topic.topic).some(isNotable));
  return [[...new Set([...notable, ...topics])], notable.length];
}

/** How many small charts to show at first: all the notable ones, in full rows of four. */
const firstCharts = (notable) => Math.min(12, Math.max(4, 4 * Math.ceil(notable / 4)));

function trendCharts() {
  const [topics, notable] = notableFirst(trendOfTopic, (row) => row.trend !== "steady");
  return [
    !notable && html("p.empty-note", "No topic clearly rises or falls."),
    paged(html("ul.multiples"), topics, firstCharts(notable), (topic) => {
      const rows = trendOfTopic.get(topic.topic);
      return html("li", html("h3", topicLink(topic), badge(rows[0].trend)), trendChart(rows));
    }, 48),
  ];
}

function groupChart(groups, most) {
  const differing = groups.filter((row) => row.difference !== "none");
  const shown = new Set([...new Set([...differing, ...groups])].slice(0, most));
  const rows = groups.filter((row) => shown.has(row));
  const top = ceiling(rows);
  const at = (share) => Math.min(share / top, 1);
  const arrows = { higher: "▲ ", lower: "▼ ", none: "" };
  return html("div.by-group",
    rows.map((row) => html(`div.${row.difference}`, { title: shareInWords(row.group, row) },
      written("span.name", row.group),
      html("span.range",
        html("i.line", { style: { left: along(at(row.low)), width: along(at(row.high) - at(row.low)) } }),
        html("i.dot", { style: { left: along(at(row.share)) } })),
      html("span.value", arrows[row.difference] + percent(row.share)))),
    groups.length > most && html("small", `and ${number(groups.length - most)} more`));
}

function groupCharts() {
  const [topics, notable] = notableFirst(groupsOfTopic, (row) => row.difference !== "none");
  return [
    !notable && html("p.empty-note", "No group clearly differs from the others."),
    paged(html("ul.multiples"), topics, firstCharts(notable), (topic) =>
      html("li", html("h3", topicLink(topic)), groupChart(groupsOfTopic.get(topic.topic), 8)), 48),
  ];
}
