// The whole page: the finding in words, and a section for each table that there is.

const hint = (words) => html("span.hint", words);
const bold = (...words) => html("b", words);
const theirs = (words) => html("bdi", words);
const swatch = (tone) => html(`i.key.${tone}`);
const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** A sentence of the summary. A link is its words, and the kind and id of what it opens. */
const sentenceOf = (pieces) =>
  pieces.map((piece) => {
    if (typeof piece === "string") return piece;
    const [name, kind, id] = piece;
    return named("a", { name }, { href: addressOf(kind, id) });
  });

function opening() {
  const { headline, sentences, figures, notes } = data.summary;
  const note = ([heading, said]) =>
    html(
      "div",
      html("dt", heading),
      html(
        "dd",
        said.map((each) => [sentenceOf(each), " "]),
      ),
    );
  return html(
    "header",
    html("h1", headline),
    html(
      "div.lede",
      sentences.map((each) => html("p", sentenceOf(each))),
    ),
    html(
      "ul.figures",
      figures.map(([value, label]) => html("li", bold(value), " ", label)),
    ),
    notes.length > 0 && html("dl.notes", notes.map(note)),
  );
}

/** `note` holds sentences, and `link` is the section's name in the masthead. */
const section = (id, title, link, note, content) =>
  html(
    "section",
    { id, "aria-labelledby": `${id}-title`, "data-link": link },
    html("h2", { id: `${id}-title` }, title),
    html(
      "p.note",
      note.filter(Boolean).map((sentence) => [sentence, " "]),
    ),
    html("div.content", content),
    controls.section?.(id),
  );

const isSample = () => allTexts.length < data.total;
const everyCode = () => isCoded && "A text counts for each of its codes.";

function isThemed() {
  const themes = new Set(data.topics.map((topic) => topic.theme).filter(Boolean));
  return themes.size > 1 && themes.size < data.topics.length;
}

const gapsSection = () =>
  section(
    "gaps",
    "What to write next",
    "What to write",
    [
      "Needs that several people share, ranked by those people and the share unanswered.",
      "A candidate is a guess until its texts have been read beside the documents.",
      hint("Open one for what people ask, and the passage that comes nearest."),
    ],
    gapList(),
  );

function rankingSection() {
  const ranking = (title, note, content) => section("ranking", title, false, note, content);
  if (!hasTopics) {
    const title = data.kind === "match" ? "Documents that answer most" : "Load on each document";
    const note = ["Each with the text that it matches best.", hint("Select one for more.")];
    return ranking(title, note, documentChart(10));
  }
  const isByTheme = data.themes.length > 0 && !isCoded;
  const chart = isByTheme ? sizeChart(data.themes, 12) : sizeChart(countedTopics, 11);
  if (isGaps) {
    const title = `${isByTheme ? "Themes" : "Topics"} by texts that seem unanswered`;
    return ranking(title, [swatch("lacking"), "Unanswered", swatch("faint"), "Answered"], chart);
  }
  if (isByTheme) {
    return ranking(
      "Themes",
      ["Each with its largest topics.", hint("Select one for the rest.")],
      chart,
    );
  }
  if (!isCoded) {
    return ranking(
      "Largest topics",
      ["Each with a typical text.", hint("Select one for more.")],
      chart,
    );
  }
  return ranking(
    "Most mentioned codes",
    [
      "Each code's share, with its 95% interval as a line.",
      "A text may have several codes, so shares may add up to over 100%.",
    ],
    chart,
  );
}

const ratingSection = () =>
  section(
    "rating",
    `What raises and lowers ${data.nps === null ? "the rating" : "the NPS"}`,
    "Rating",
    [
      data.nps === null
        ? [
            "The mean of ",
            bold(theirs(columnName(data.score_name))),
            " is ",
            bold(data.mean_score.toFixed(2)),
            ".",
          ]
        : ["The Net Promoter Score is ", bold(signed(data.nps, 0)), "."],
      data.high_is_good === null
        ? "The texts don't show which end of the scale is good."
        : data.nps === null && bold(`${data.high_is_good ? "High" : "Low"} is good here.`),
      `A bar shows how far a ${data.unit}'s texts pull that figure, so a rare ${data.unit} has a short`,
      "bar even if its own figure is extreme. The line is the 95% interval. A link needn't be a cause.",
    ],
    ratingChart(),
  );

const trendsSection = () =>
  section(
    "trends",
    "Over time",
    "Over time",
    [
      `Each ${data.unit}'s share of a period's texts, with its 95% interval as a band.`,
      "It is called rising or falling only if chance is an unlikely cause.",
      data.groups.length > 0 &&
        bold(
          "Only texts of the same ",
          theirs(data.groups.map(({ by }) => columnName(by)).join(" and ")),
          " are compared.",
        ),
      everyCode(),
    ],
    trendCharts(),
  );

const groupsSection = (shares, at) =>
  section(
    at ? `groups-${at}` : "groups",
    `By ${columnName(shares.by)}`,
    `By ${shortName(shares.by)}`,
    [
      `Each ${data.unit}'s share of a group's texts, with its 95% interval as a line. A share is marked`,
      "▲\xa0higher or ▼\xa0lower than in the other groups only if chance is an unlikely cause.",
      everyCode(),
    ],
    groupCharts(shares),
  );

function documentsSection() {
  const title = hasTopics ? "Documents" : "Unused documents";
  return section(
    "documents",
    title,
    title,
    [
      data.kind === "assign"
        ? "These were given no text."
        : "A text counts for its best document, if that one answers it.",
      data.documents.length < data.all_documents &&
        bold(
          `This page lists ${number(data.documents.length)} of the ${number(data.all_documents)} documents.`,
        ),
    ],
    documentLists(),
  );
}

function textsSection() {
  const titles = { match: "Texts and their matches", assign: "Texts and their documents" };
  return section(
    "texts",
    titles[data.kind] ?? "Search the texts",
    false,
    [
      isSample() && [
        bold(
          `This page holds a sample of ${number(allTexts.length)} of the ${number(data.total)} texts.`,
        ),
        " The counts in the charts cover them all.",
      ],
      isGaps && hint("Open a text to see the passage that answers it, or the nearest one."),
      !hasTopics && [
        "A strong match probably covers its text. A weak one may or may not. ",
        hint(
          "Open a text to see its documents, with the words that link them marked on both sides.",
        ),
      ],
    ],
    textBrowser(allTexts),
  );
}

const sections = () => [
  data.gaps.length > 0 && gapsSection(),
  data.fixes.length > 0 &&
    section(
      "fixes",
      "Articles to fix",
      "To fix",
      ["A reader found that these answer only in part."],
      fixList(),
    ),
  html(
    data.map ? "div.opening.with-map" : "div.opening",
    rankingSection(),
    data.map && mapSection(),
  ),
  !hasTopics && textsSection(),
  isCoded &&
    data.themes.length > 0 &&
    section(
      "nets",
      "Nets",
      "Nets",
      ["A text counts once for a net, however many of its codes it has."],
      sizeChart(data.themes, 12),
    ),
  data.kinds.length > 0 &&
    section(
      "kinds",
      "Kinds of text",
      "Kinds",
      [
        swatch("main"),
        "Said by a reader",
        swatch("faint"),
        "Learned from those.",
        "Only questions and problems count towards a gap.",
      ],
      kindChart(),
    ),
  data.mean_score !== null && hasTopics && ratingSection(),
  countedTopics.some((topic) => topic.negative != null) &&
    section(
      "tone",
      "Praise and complaints",
      "Tone",
      [
        `The tone in which texts mention each ${data.unit}, with the most complaints first.`,
        "A model judged the clause that makes the point, and errs on some.",
      ],
      toneChart(),
    ),
  data.agreement.length > 0 &&
    section(
      "agreement",
      "How far to trust the codes",
      "Agreement",
      [
        "gistmap's codes against people's, on coded rows that were held out from its learning.",
        data.agreement_errs_low &&
          bold(
            "Some of these rows were picked for being hard, so the rest are probably coded better.",
          ),
      ],
      agreementTable(),
    ),
  data.changes.length > 0 &&
    section(
      "changes",
      "What changed",
      "Changes",
      [
        "Each topic's share of the earlier texts and of the new ones.",
        "A topic grew or shrank only if chance is an unlikely cause.",
      ],
      changeChart(),
    ),
  data.trends?.labels.length > 1 && trendsSection(),
  data.groups.map((shares, at) => shares.labels.length > 1 && groupsSection(shares, at)),
  data.documents.some((doc) => hasTopics || doc.texts === 0) && documentsSection(),
  hasTopics && [
    section("themes", `All ${data.unit}s`, `All ${data.unit}s`, [], themeTree()),
    textsSection(),
  ],
];

const masthead = (main) =>
  html(
    "div.masthead",
    { role: "banner" },
    html("p", bold("gistmap"), ` ${data.kind} `, html("span.source", theirs(data.source))),
    html(
      "nav",
      { "aria-label": "Sections" },
      [...main.querySelectorAll("[data-link]")].map(({ id, dataset }) =>
        html("a", { href: `#${id}` }, theirs(dataset.link)),
      ),
      html(
        "a.to-search",
        { href: "#texts", onclick: goToSearch },
        "Search ",
        html("kbd", { "aria-hidden": true }, "/"),
      ),
    ),
  );

const footer = () =>
  html(
    "footer",
    "Made by gistmap. This page sends nothing to any other computer. It quotes the texts",
    texts.id && " with their ids",
    data.passages.length > 0 && ", and the documents",
    ", so share it as you would share them.",
  );

/** A survey with several questions shows one at a time. */
const questionSwitch = () =>
  data.questions.length > 1 &&
  html(
    "div.switch.questions",
    { role: "group", "aria-label": "Question" },
    data.questions.map((wording, place) =>
      html(
        "button",
        {
          ...theirWords,
          "aria-pressed": String(place === data.place),
          onclick: () => announce("question", place),
        },
        wording,
      ),
    ),
  );

/** Draw the loaded data. Whatever the reader had typed, opened or scrolled to stays so. */
function drawReport() {
  const report = find("#report");
  const returnToPlace = notePlace(report);
  const main = html(
    "main",
    questionSwitch(),
    controls.filters?.(),
    opening(),
    html("div", { id: "printed-sheet" }),
    sections(),
  );
  fill(report, masthead(main), main, footer());
  if (data.map) startMap();
  // Where matches are the finding, one with evidence is open from the start.
  if (!hasTopics) {
    const first = allTexts.findIndex((text) => verdictsOf(text)[0] !== "none");
    findAll("#texts .text-row")[first]?.setAttribute("open", "");
  }
  returnToPlace();
}

/** The question that a sheet's address belongs to. */
const placeOfQuestion = (address) => Number(/^#(\d+)\//.exec(address)?.[1] ?? 1) - 1;
