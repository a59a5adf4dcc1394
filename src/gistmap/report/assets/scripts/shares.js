// Topics' shares over time and by group, with their intervals.

const trendOf = (topic) => data.trends?.rowOf.get(topic);
const trendWord = (direction) => ["falling", "steady", "rising"][direction + 1];

function trendBadge(topic) {
  const { direction, overall } = trendOf(topic) ?? {};
  if (direction || !overall) return badge(trendWord(direction));
  return html("span.badge", `${overall > 0 ? "Rising" : "Falling"} only overall`);
}

/** One topic's cells, which the page stores by column and in hundredths of a percent. */
function cellsOf({ labels, totals, low_bases: lowBases }, row) {
  return labels.map((label, at) => ({
    label,
    total: totals[at],
    // Such a share says little, so no caption quotes it and no scale follows it.
    isLowBase: lowBases[at],
    share: row.share[at] / 10000,
    low: row.low[at] / 10000,
    high: row.high[at] / 10000,
    direction: row.directions?.[at],
  }));
}

const baseInWords = (cell) =>
  `of ${countOf(cell.total, "text")}${cell.isLowBase ? ", a low base" : ""}`;
const shareInWords = (cell) =>
  `${percent(cell.share)} (${intervalInWords(cell)}) ${baseInWords(cell)}`;

/** A round top for the axes of some charts. The wide interval of a low base may run off it. */
function ceiling(shares, rows) {
  const all = rows.flatMap((row) => cellsOf(shares, row));
  const cells = all.some(isFull) ? all.filter(isFull) : all;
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

const isFull = (slot) => slot.total > 0 && !slot.isLowBase;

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
function trendChart(topic, top = ceiling(data.trends, [trendOf(topic)])) {
  const cells = cellsOf(data.trends, trendOf(topic));
  const slots = withEmptyPeriods(cells);
  const last = slots.length - 1;
  const quoted = slots.findLastIndex(isFull);
  const x = (at) => (last ? at / last : 0.5 + at);
  const y = (share) => 1 - share / top;
  const whole = { label: "All periods", total: topic.base ?? data.counted, share: topic.share };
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
      ` ${baseInWords(cell)}`,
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
  const word = trendWord(trendOf(topic).direction);
  return html(`div.trend.${word}`, reading, plot, html("div.axis", ends));
}

const hasLongLabels = ({ labels }) => labels.some((label) => label.length > 24);

/** The `most` groups that matter: those that differ, and then the largest. */
function groupChart(shares, topic, most, top = ceiling(shares, [shares.rowOf.get(topic)])) {
  const all = cellsOf(shares, shares.rowOf.get(topic));
  const byWeight = [...all].sort(
    (a, b) => Math.abs(b.direction) - Math.abs(a.direction) || b.total - a.total,
  );
  const cells = all.filter((cell) => byWeight.indexOf(cell) < most);
  const at = (share) => Math.min(share / top, 1);
  function draw(cell) {
    const [tone, arrow] = [
      ["lower", "▼ "],
      ["level", ""],
      ["higher", "▲ "],
    ][cell.direction + 1];
    return html(
      `div.${tone}${cell.isLowBase ? ".low-base" : ""}`,
      { title: `${cell.label}: ${shareInWords(cell)}` },
      written("span.name", cell.label),
      html(
        "span.range",
        html("i.line", {
          style: { left: along(at(cell.low)), width: along(at(cell.high) - at(cell.low)) },
        }),
        html("i.dot", { style: { left: along(at(cell.share)) } }),
      ),
      html("span.value", arrow + percent(cell.share), cell.isLowBase && "*"),
    );
  }
  return html(
    hasLongLabels(shares) ? "div.by-group.stacked" : "div.by-group",
    cells.map(draw),
    all.length > most && html("small", `and ${number(all.length - most)} more`),
  );
}

/** A small chart for each topic, all on one scale. Those that stand out come first, in full rows of four. */
function smallCharts(shares, standing, most, draw) {
  const { rowOf } = shares;
  const top = ceiling(shares, shares.topics);
  const topics = data.topics.filter((topic) => rowOf.has(topic));
  const weight = (topic) => standing(rowOf.get(topic));
  const first = clamp(4 * Math.ceil(topics.filter(weight).length / 4), 4, most);
  topics.sort((a, b) => weight(b) - weight(a));
  return paged(
    html("ul.multiples"),
    topics,
    first,
    (topic) => html("li", { "data-key": topic.address }, draw(topic, top)),
    48,
  );
}

const caveats = (...sentences) =>
  sentences.some(Boolean) && html("p.caveats", sentences.filter(Boolean).join(" "));

const leftOut = ({ totals }, lacking, count = data.counted - sum(totals)) =>
  count > 0 && `${countOf(count, "text")} with no ${lacking} ${count > 1 ? "are" : "is"} left out.`;

function trendCharts() {
  const { topics: rows, empty, low_bases: lowBases } = data.trends;
  const stretches = [...empty.keys()].filter((at) => empty[at] > 0).map(emptyStretch);
  return [
    caveats(
      !rows.some((row) => row.direction) && `No ${data.unit} clearly rises or falls.`,
      rows.some((row) => row.overall && !row.direction) &&
        "Where one moves only overall, it may be just the mix of groups that changed.",
      lowBases.includes(true) && lowBases.includes(false) && "Dotted periods have a low base.",
      stretches.length > 0 &&
        `Grey periods have no texts${stretches.length > 2 ? "" : `: ${stretches.join(", and ")}`}.`,
      leftOut(data.trends, "date"),
    ),
    smallCharts(
      data.trends,
      (row) => 2 * Math.abs(row.direction) || Math.abs(row.overall),
      rows.some((row) => row.direction) ? 8 : 4,
      (topic, top) => [html("h3", linkTo(topic), " ", trendBadge(topic)), trendChart(topic, top)],
    ),
  ];
}

function groupCharts(shares) {
  const differs = (row) => row.directions.some(Boolean);
  const bases = cellsOf(shares, shares.topics[0]);
  return [
    caveats(
      !shares.topics.some(differs) && "No group clearly differs from the others.",
      leftOut(shares, columnName(shares.by)),
    ),
    html(
      "p.facts.bases",
      html("span", "Bases"),
      bases
        .slice(0, 30)
        .map(({ label, total, isLowBase }) =>
          html("span", html("bdi", label), " ", html("b", number(total)), isLowBase && "*"),
        ),
      shares.low_bases.includes(true) && html("span", "* A low base: read with care"),
    ),
    smallCharts(shares, differs, hasLongLabels(shares) ? 4 : 8, (topic, top) => [
      html("h3", linkTo(topic)),
      groupChart(shares, topic, 8, top),
    ]),
  ];
}
