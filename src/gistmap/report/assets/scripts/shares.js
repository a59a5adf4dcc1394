// Topics' shares over time and by group, with their intervals.

// A share of fewer texts than this says little, so no caption quotes it and no scale follows it.
const ENOUGH_TEXTS = 30;

for (const shares of present([data.trends, data.groups])) {
  shares.rowOf = new Map(shares.topics.map((row) => [topicById.get(row.topic), row]));
}
const trendOf = data.trends?.rowOf ?? new Map();
const trendWord = (direction) => ["falling", "steady", "rising"][direction + 1];

function trendBadge(topic) {
  const { direction, overall } = trendOf.get(topic) ?? {};
  if (direction || !overall) return badge(trendWord(direction));
  return html("span.badge", `${overall > 0 ? "Rising" : "Falling"} only overall`);
}

/** One topic's cells, which the page stores by column and in hundredths of a percent. */
function cellsOf({ labels, totals }, row) {
  return labels.map((label, at) => ({
    label,
    texts: row.texts[at],
    total: totals[at],
    share: row.texts[at] / totals[at],
    low: row.low[at] / 10000,
    high: row.high[at] / 10000,
    direction: row.directions?.[at],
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

const emptyStretch = (at) =>
  `between ${periodInWords(data.trends.labels[at - 1])} and ${periodInWords(data.trends.labels[at])}`;

/** The cells, with slots that hold no texts among them. A stray date mustn't squeeze the rest. */
function withEmptyPeriods(cells) {
  const widest = Math.max(3, Math.ceil(cells.length / 2));
  return cells.flatMap((cell, at) => [
    ...Array.from({ length: Math.min(data.trends.empty[at], widest) }, () => ({ before: at })),
    cell,
  ]);
}

const isFull = (slot) => slot.total >= ENOUGH_TEXTS;

/** The band, the line and the shading of a trend, in the unit square. */
function trendShapes(slots, x, y) {
  /** For each unbroken run of the slots that pass, a function from a field to its points. */
  function runsOf(passes) {
    const runs = [[]];
    slots.forEach((slot, at) => (passes(slot) ? runs.at(-1).push([at, slot]) : runs.push([])));
    return runs
      .filter((run) => run.length)
      .map((run) => {
        // One point makes no line, so a lone period is drawn across its slot.
        const [[at, cell]] = run;
        const drawn = run.length > 1 ? run : [-0.5, 0.5].map((edge) => [at + edge, cell]);
        return (field) => drawn.map(([at, cell]) => `${x(at)},${y(cell[field])}`);
      });
  }
  const shade = (at) =>
    svg("rect", { x: x(at - 0.5), width: x(at + 0.5) - x(at - 0.5), height: 1 });
  const hasTexts = (slot) => slot.total;
  return [
    slots.map((slot, at) => !slot.total && shade(at)),
    runsOf(hasTexts).map((points) => svg("polyline.thin", { points: points("share").join(" ") })),
    runsOf(slots.some(isFull) ? isFull : hasTexts).map((points) => [
      svg("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
      svg("polyline", { points: points("share").join(" ") }),
    ]),
  ];
}

/** A line in its band. The pointer or the arrow keys choose the period whose figures show. */
function trendChart(topic) {
  const cells = cellsOf(data.trends, trendOf.get(topic));
  const slots = withEmptyPeriods(cells);
  const last = slots.length - 1;
  const quoted = slots.findLastIndex(isFull);
  const top = ceiling(quoted < 0 ? cells : cells.filter(isFull));
  const x = (at) => (last ? at / last : 0.5 + at);
  const y = (share) => 1 - share / top;
  const [count, total] = ["texts", "total"].map((field) => sum(cells.map((cell) => cell[field])));
  const whole = { label: "All periods", texts: count, total, share: count / total };
  const dot = html("i.dot");
  const reading = html("small.reading", { "aria-live": "polite" });
  let chosen;

  function choose(at) {
    chosen = at;
    const cell = slots[at] ?? whole;
    dot.hidden = cell === whole || !cell.total;
    plot.title = dot.hidden ? "" : shareInWords(cell);
    if (!cell.total) return fill(reading, `No texts ${emptyStretch(cell.before)}`);
    Object.assign(dot.style, { left: along(x(at)), top: along(Math.max(0, y(cell.share))) });
    fill(
      reading,
      `${periodInWords(cell.label)}: `,
      html("b", percent(cell.share)),
      `, ${number(cell.texts)} of ${countOf(cell.total, "text")}`,
    );
  }
  const plot = html(
    "div.plot",
    {
      tabindex: 0,
      role: "img",
      "aria-label": `Share of ${topic.name} over time. Arrow keys choose a period.`,
      onpointermove: ({ clientX }) => {
        const { left, width } = plot.getBoundingClientRect();
        choose(clamp(Math.round((last * (clientX - left)) / width), 0, last));
      },
      onpointerleave: ({ pointerType }) => pointerType === "mouse" && choose(quoted),
      onkeydown: ({ key }) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
        if (step) choose(chosen < 0 ? last : clamp(chosen + step, 0, last));
      },
    },
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, trendShapes(slots, x, y)),
    html("small.top", percent(top).replace(".0", "")),
    dot,
  );
  choose(quoted);
  const ends = [...new Set([0, last])].map((at) => html("small", periodInWords(slots[at].label)));
  const word = trendWord(trendOf.get(topic).direction);
  return html(`div.trend.${word}`, reading, plot, html("div.axis", ends));
}

const hasLongLabels = ({ labels }) => labels.some((label) => label.length > 24);

/** The `most` groups that matter: those that differ, and then the largest. */
function groupChart(shares, topic, most) {
  const all = cellsOf(shares, shares.rowOf.get(topic));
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
    hasLongLabels(shares) ? "div.by-group.stacked" : "div.by-group",
    cells.map(draw),
    all.length > most && html("small", `and ${number(all.length - most)} more`),
  );
}

/** A small chart for each topic. Those that stand out come first, in full rows of four. */
function smallCharts({ rowOf }, standing, most, draw) {
  const topics = data.topics.filter((topic) => rowOf.has(topic));
  const weight = (topic) => standing(rowOf.get(topic));
  const first = clamp(4 * Math.ceil(topics.filter(weight).length / 4), 4, most);
  topics.sort((a, b) => weight(b) - weight(a));
  return paged(html("ul.multiples"), topics, first, draw, 48);
}

const caveats = (...sentences) =>
  sentences.some(Boolean) && html("p.caveats", sentences.filter(Boolean).join(" "));

const leftOut = ({ left_out: count }, lacking) =>
  count > 0 && `${countOf(count, "text")} with no ${lacking} ${count > 1 ? "are" : "is"} left out.`;

function trendCharts() {
  const { topics: rows, empty, totals } = data.trends;
  const stretches = [...empty.keys()].filter((at) => empty[at] > 0).map(emptyStretch);
  return [
    caveats(
      !rows.some((row) => row.direction) && `No ${data.unit} clearly rises or falls.`,
      rows.some((row) => row.overall && !row.direction) &&
        "Where one moves only overall, it may be just the mix of groups that changed.",
      totals.some((total) => total < ENOUGH_TEXTS) &&
        greatest(totals) >= ENOUGH_TEXTS &&
        `Dotted periods have under ${ENOUGH_TEXTS} texts.`,
      stretches.length > 0 &&
        `Grey periods have no texts${stretches.length > 2 ? "" : `: ${stretches.join(", and ")}`}.`,
      leftOut(data.trends, "date"),
    ),
    smallCharts(
      data.trends,
      (row) => 2 * Math.abs(row.direction) || Math.abs(row.overall),
      rows.some((row) => row.direction) ? 8 : 4,
      (topic) => html("li", html("h3", linkTo(topic), " ", trendBadge(topic)), trendChart(topic)),
    ),
  ];
}

function groupCharts(shares) {
  const differs = (row) => row.directions.some(Boolean);
  return [
    caveats(
      !shares.topics.some(differs) && "No group clearly differs from the others.",
      leftOut(shares, shares.by),
    ),
    smallCharts(shares, differs, hasLongLabels(shares) ? 4 : 8, (topic) =>
      html("li", html("h3", linkTo(topic)), groupChart(shares, topic, 8)),
    ),
  ];
}
