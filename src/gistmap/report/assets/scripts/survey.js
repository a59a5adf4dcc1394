// Ratings, tone, and how far the codes agree with people's.

const TONES = { "-1": "Complaint", 0: "Neutral", 1: "Praise" };

const hasImpact = (topic) => topic.impact != null;
const isDriver = (topic) => ["raises", "lowers"].includes(topic.effect);
/** How far the bars reach down and up. */
const reach = derived(() => {
  const impacts = countedTopics
    .filter(hasImpact)
    .flatMap((topic) => [topic.impact_low, topic.impact, topic.impact_high]);
  return [greatest(impacts.map((impact) => -impact)), greatest(impacts)];
});
/** By default with enough decimals for two digits of the widest impact, whatever the scale. */
const signed = (value, decimals = clamp(2 - Math.ceil(Math.log10(greatest(reach()))), 1, 4)) =>
  value
    .toLocaleString("en", {
      signDisplay: "exceptZero",
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
    })
    .replace("-", "−");

/** A bar is good or bad only if the difference is clear, and so is the scale's good end. */
function impactTone(topic) {
  if (!isDriver(topic)) return "level";
  if (data.high_is_good === null) return "dark";
  return (topic.effect === "raises") === data.high_is_good ? "main" : "lacking";
}

const ratingOf = (value) => (data.nps === null ? value.toFixed(2) : signed(value, 0));
const ratingName = () => (data.nps === null ? "mean" : "NPS");

function impactRow(topic) {
  const [mostDown, mostUp] = reach();
  const at = (value) => (mostDown + value) / (mostDown + mostUp || 1);
  const span = (from, to) => ({
    style: { left: along(at(Math.min(from, to))), width: along(Math.abs(at(to) - at(from))) },
  });
  return barRow(topic, {
    bar: html(
      "span.impact",
      { style: { backgroundPositionX: along(at(0)) } },
      html(`i.${impactTone(topic)}`, span(0, topic.impact)),
      topic.impact_low != null && html("i.interval", span(topic.impact_low, topic.impact_high)),
    ),
    value: signed(topic.impact),
    aside: `${ratingName()} ${ratingOf(topic.mean_score)}`,
  });
}

function ratingChart() {
  const topics = countedTopics.filter(hasImpact);
  const weight = (topic) => Math.abs(topic.impact);
  topics.sort((a, b) => isDriver(b) - isDriver(a) || weight(b) - weight(a));
  const drivers = topics.filter(isDriver);
  const [down, up] = data.high_is_good ? ["Worse", "Better"] : ["Better", "Worse"];
  const [lowers, raises] = data.high_is_good ? ["lacking", "main"] : ["main", "lacking"];
  return [
    caveats(!drivers.length && `No ${data.unit} clearly goes with higher or lower ratings.`),
    html(
      "div.legend",
      data.high_is_good === null
        ? legendKey("dark", "Clearly lowers or raises it")
        : [legendKey(lowers, `${down}: lowers it`), legendKey(raises, `${up}: raises it`)],
      drivers.length < topics.length && legendKey("level", "Could be chance"),
    ),
    paged(html("ol.bars"), topics, clamp(drivers.length, 6, 10), impactRow),
  ];
}

const toneTrack = ({ negative, positive }) =>
  track(
    [
      ["lacking", negative],
      ["level", Math.round(1000 * (1 - negative - positive)) / 1000],
      ["main", positive],
    ],
    1,
  );

const toneQuotes = (topic, most) =>
  html(
    "div.tone-quotes",
    html("div.complaints", quotes(topic.complaints.slice(0, most))),
    html("div.praise", quotes(topic.praise.slice(0, most))),
  );

const toneInWords = ({ negative, positive }) =>
  html(
    "p.tone-split",
    html("span", html("b", percent(negative)), " complain"),
    html("span", html("b", percent(positive)), " praise"),
  );

function toneChart() {
  const complaints = (topic) => topic.negative * topic.mentions;
  const topics = countedTopics.filter((topic) => topic.negative != null);
  topics.sort((a, b) => complaints(b) - complaints(a));
  const draw = (topic) =>
    html(
      "li",
      html("h3", linkTo(topic), html("small", countOf(topic.mentions, "text"))),
      toneInWords(topic),
      toneTrack(topic),
      toneQuotes(topic, 1),
    );
  return paged(html("ul.tones"), topics, 6, draw, 24);
}

// The only note that a code can have says that it has too few rows.
const canJudge = (row) => !row.note && row.f1 !== null;

/** By F1, which is high only if both of a code's figures are. */
function trustInWords(row) {
  if (!canJudge(row)) return html("small", "Too few to judge");
  if (row.f1 >= 0.8) return html("span.badge.strong", "Reliable");
  return row.f1 >= 0.6 ? html("span.badge", "Fair") : html("span.badge.none", "Unreliable");
}

function agreementTable() {
  const topicByName = new Map(data.topics.map((topic) => [topic.name, topic]));
  const rows = data.agreement.toSorted((a, b) => b.coded - a.coded);
  function draw(row) {
    const share = (value) => html("td", value === null || !canJudge(row) ? "–" : percent(value));
    const topic = topicByName.get(row.name);
    return html(
      "tr",
      html("th", { scope: "row" }, topic ? linkTo(topic) : row.name),
      html("td", number(row.coded)),
      share(row.precision),
      share(row.recall),
      html("td", trustInWords(row)),
    );
  }
  const headings = ["Code", "Coded rows", "Right when given", "Found when due", "Trust"];
  const head = html(
    "thead",
    html(
      "tr",
      headings.map((heading) => html("th", heading)),
    ),
  );
  const [body, more] = paged(html("tbody"), rows, 8, draw);
  return [html("table.agreement", head, body), more];
}

function ratingInWords(topic) {
  const range = (low, high, format) => (low == null ? "" : ` (${format(low)} to ${format(high)})`);
  return html(
    "p",
    `The ${ratingName()} of the texts that mention it is `,
    html("b", ratingOf(topic.mean_score)),
    `${range(topic.mean_low, topic.mean_high, ratingOf)}. `,
    hasImpact(topic) && [
      `It moves the overall ${ratingName()} by ${signed(topic.impact)}`,
      range(topic.impact_low, topic.impact_high, signed),
      isDriver(topic) ? "." : ", which could be chance.",
    ],
  );
}

/** What a topic's sheet says of its rating, its tone and its agreement. */
function surveyParts(topic) {
  const row = data.agreement.find((row) => row.name === topic.name);
  const isJudged = row && canJudge(row) && row.precision !== null;
  return [
    part(data.score_name, topic.mean_score != null && ratingInWords(topic)),
    part(
      "Tone",
      topic.negative != null && [toneInWords(topic), toneTrack(topic), toneQuotes(topic, 3)],
    ),
    part(
      "How far to trust it",
      row &&
        html(
          "p",
          trustInWords(row),
          ` People gave it to ${countOf(row.coded, "row")}.`,
          isJudged &&
            ` On rows it hadn't seen, gistmap found ${percent(row.recall)} of those, and was right ${percent(row.precision)} of the times it gave it.`,
        ),
    ),
  ];
}
