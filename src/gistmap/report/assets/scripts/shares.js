// Topics' shares over time and by group, with their intervals.

const sharesByTopic = (shares) =>
  new Map(shares?.topics.map((row) => [topicById.get(row.topic), row]));
const trendOf = sharesByTopic(data.trends);
const groupsOf = sharesByTopic(data.groups);

const trendWord = (topic) => ["falling", "steady", "rising"][trendOf.get(topic)?.direction[0] + 1];

/** One topic's cells, which the page stores by column and in hundredths of a percent. */
function cellsOf({ labels, totals }, row) {
  return labels.map((label, at) => ({
    label,
    texts: row.texts[at],
    total: totals[at],
    share: row.texts[at] / totals[at],
    low: row.low[at] / 10000,
    high: row.high[at] / 10000,
    direction: row.direction[at],
  }));
}

const shareInWords = (cell) =>
  `${percent(cell.share)} (${percent(cell.low)} to ${percent(cell.high)}), ` +
  `${number(cell.texts)} of ${countOf(cell.total, "text")}`;

/** A round top for an axis. The wide interval of a tiny period or group may run off it. */
function ceiling(cells) {
  const top = greatest(cells.map((cell) => Math.min(cell.high, 2 * cell.share))) || 0.01;
  const unit = 10 ** Math.floor(Math.log10(top));
  return Math.min(1, unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= top));
}

/** "2026-03" as "Mar 2026". Days, weeks, quarters and years are clear as they stand. */
function periodInWords(period) {
  if (!/^\d{4}-\d\d$/.test(period)) return period;
  return new Date(period).toLocaleDateString("en", {
    month: "short",
    year: "numeric",
    timeZone: "UTC",
  });
}

/** A line in its band. The pointer or the arrow keys choose the period whose figures show. */
function trendChart(topic) {
  const cells = cellsOf(data.trends, trendOf.get(topic));
  const last = cells.length - 1;
  const top = ceiling(cells);
  const x = (at) => (last ? at / last : 0.5);
  const y = (share) => 1 - share / top;
  // A lone period is drawn across the whole width, since one point makes no line.
  const points = (field) =>
    last
      ? cells.map((cell, at) => `${x(at)},${y(cell[field])}`)
      : [0, 1].map((edge) => `${edge},${y(cells[0][field])}`);
  const dot = html("i.dot");
  const reading = html("small.reading", { "aria-live": "polite" });
  let chosen;

  function choose(at) {
    chosen = clamp(at, 0, last);
    const cell = cells[chosen];
    Object.assign(dot.style, { left: along(x(chosen)), top: along(y(cell.share)) });
    fill(
      reading,
      `${periodInWords(cell.label)}: `,
      html("b", percent(cell.share)),
      `, ${number(cell.texts)} of ${countOf(cell.total, "text")}`,
    );
    plot.title = shareInWords(cell);
  }
  const plot = html(
    "div.plot",
    {
      tabindex: 0,
      role: "img",
      "aria-label": `Share of ${topic.name} over time. Arrow keys choose a period.`,
      onpointermove: ({ clientX }) => {
        const { left, width } = plot.getBoundingClientRect();
        choose(Math.round((last * (clientX - left)) / width));
      },
      onpointerleave: ({ pointerType }) => pointerType === "mouse" && choose(last),
      onkeydown: ({ key }) => choose(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)),
    },
    svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      svg("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
      svg("polyline", { points: points("share").join(" ") }),
    ),
    html("small.top", percent(top).replace(".0", "")),
    dot,
  );
  choose(last);
  const ends = [...new Set([0, last])].map((at) => html("small", periodInWords(cells[at].label)));
  return html(`div.trend.${trendWord(topic)}`, reading, plot, html("div.axis", ends));
}

/** The `most` groups that matter: those that differ, and then the largest. */
function groupChart(topic, most) {
  const all = cellsOf(data.groups, groupsOf.get(topic));
  const byWeight = [...all].sort(
    (a, b) => Math.abs(b.direction) - Math.abs(a.direction) || b.total - a.total,
  );
  const cells = byWeight.slice(0, most).sort((a, b) => inNaturalOrder(a.label, b.label));
  const top = ceiling(cells);
  const at = (share) => Math.min(share / top, 1);
  function draw(cell) {
    const [tone, arrow] = [
      ["lower", "▼ "],
      ["level", ""],
      ["higher", "▲ "],
    ][cell.direction + 1];
    return html(
      `div.${tone}`,
      { title: `${cell.label}: ${shareInWords(cell)}` },
      written("span.name", cell.label),
      html(
        "span.range",
        html("i.line", {
          style: { left: along(at(cell.low)), width: along(at(cell.high) - at(cell.low)) },
        }),
        html("i.dot", { style: { left: along(at(cell.share)) } }),
      ),
      html("span.value", arrow + percent(cell.share)),
    );
  }
  return html(
    "div.by-group",
    cells.map(draw),
    all.length > most && html("small", `and ${number(all.length - most)} more`),
  );
}

/** A small chart for each topic. Those that stand out come first, in full rows of four. */
function smallCharts(rowOf, noneStandsOut, draw) {
  const topics = data.topics.filter((topic) => rowOf.has(topic));
  const notable = topics.filter((topic) => rowOf.get(topic).direction.some(Boolean));
  const first = clamp(4 * Math.ceil(notable.length / 4), 4, 12);
  return [
    !notable.length && html("p.empty-note", noneStandsOut),
    paged(html("ul.multiples"), [...new Set([...notable, ...topics])], first, draw, 48),
  ];
}

const trendCharts = () =>
  smallCharts(trendOf, "No topic clearly rises or falls.", (topic) =>
    html("li", html("h3", linkTo(topic), badge(trendWord(topic))), trendChart(topic)),
  );

const groupCharts = () =>
  smallCharts(groupsOf, "No group clearly differs from the others.", (topic) =>
    html("li", html("h3", linkTo(topic)), groupChart(topic, 8)),
  );
