// The app's bar and its views, and keeping them up to date with the project.

const POLL_MS = 1000;
let tab = ADDRESS.get("project") ? (ADDRESS.get("view") ?? "results") : "add";
let place = namesSheet(location.hash)
  ? placeOfQuestion(location.hash)
  : Number(ADDRESS.get("question") ?? 0);
/** The chosen value of each filter. */
const filters = {};
/** gistmap's last answer, and the query that it answered. */
let view, viewQuery;
let [isSyncing, mustSync] = [false, false];

document.body.prepend(
  html("div.app-bar", { role: "banner" }),
  html("p.alarm", { role: "alert" }),
  html("div", { id: "told" }),
  html(
    "main",
    { id: "work", hidden: "" },
    html("div", { id: "work-question" }),
    html("div", { id: "item", tabindex: -1 }),
    html("aside", { id: "panel" }),
  ),
  html("main", { id: "view", hidden: "" }),
  html("p.spoken", { id: "spoken", "aria-live": "polite" }),
);
document.body.classList.add("app");

const tabs = () => ({
  results: "Results",
  ...(isGaps ? { work: "Check" } : { work: "Code", many: "Code many", codes: "Codes" }),
  history: "History",
  add: "Add a file",
});

function showLink() {
  const { gone, failure, saving } = link;
  const state = gone
    ? "Not connected"
    : saving
      ? "Saving…"
      : failure
        ? "Not saved"
        : isSyncing
          ? "Saved. Updating…"
          : "Saved";
  if (data) fill(find("#status"), state);
  const alarm = [failure && "Your last change was not saved.", gone || failure || link.trouble]
    .filter(Boolean)
    .join(" ");
  if (find(".alarm").textContent !== alarm) fill(find(".alarm"), alarm);
  document.body.classList.toggle("gone", Boolean(gone));
}

function downloads() {
  const one = ([what, label]) =>
    button("button.link", label, async ({ currentTarget: pressed }) => {
      fill(pressed, `${label}: preparing…`);
      try {
        await lastSave;
        const response = await request("download", { what });
        download(`${view.name}-${response.headers.get("x-name")}`, await response.blob());
        fill(pressed, label);
      } catch (error) {
        fill(pressed, `${label}: ${error.message}`);
      }
    });
  const offered = {
    workbook: "Workbook",
    ...(isGaps ? { briefs: "Briefs" } : { slides: "Slides" }),
    report: "Report",
  };
  return html(
    "details.menu",
    html("summary", "Download"),
    html("div", Object.entries(offered).map(one)),
  );
}

function drawBar() {
  const onclick = (name) => (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    goTo(name);
  };
  const tabLink = ([name, label]) =>
    html(
      "a",
      {
        href: urlOf("/", { view: name, question: place }),
        "aria-current": name === tab && "page",
        onclick: onclick(name),
      },
      label,
    );
  refill(
    find(".app-bar"),
    html(
      "p",
      html("a", { href: projectLink("") }, bold("gistmap")),
      data && html("span.source", theirs(view.name)),
    ),
    data && [
      html("nav", { "aria-label": "Views" }, Object.entries(tabs()).map(tabLink)),
      downloads(),
      html("span", { id: "status", role: "status" }),
    ],
  );
  showLink();
}

const filtersInWords = () =>
  Object.entries(filters)
    .map((each) => each.join(": "))
    .join(", ");

controls.filters = () => {
  function select([name, values]) {
    function onchange({ target: { value } }) {
      if (value) filters[name] = value;
      else delete filters[name];
      sync();
    }
    return html(
      "label",
      { "data-key": name, title: name },
      theirs(shortName(name)),
      html(
        "select",
        { onchange, "data-drawn": "" },
        option("", "All"),
        values.map((value) => option(value, value, filters[name])),
      ),
    );
  }
  function clear() {
    for (const name in filters) delete filters[name];
    find(".filters select").focus();
    sync();
  }
  const isFiltered = filtersInWords() !== "";
  return html(
    isFiltered ? "div.filters.on" : "div.filters",
    { role: "group", "aria-label": "Filters" },
    view.filters.map(select),
    isFiltered && action("Show all", clear),
    view.is_empty && bold("No text passes these filters, so all are shown."),
    view.queue.length > 0 &&
      button("button.primary", isGaps ? "Check the gaps →" : "Code answers →", () => goTo("work")),
  );
};

controls.text = (text) => {
  const key = texts.key[text];
  async function read() {
    const item = await ask("item", { key, place });
    if (sheet.open) {
      const closed = new Promise((done) => addEventListener("popstate", done, { once: true }));
      sheet.close();
      await closed;
    }
    goTo("work");
    showItem(item);
  }
  return [
    fold(isGaps ? "Whole thread" : "Whole row", () => wholeRow(key)),
    html(
      "div.actions",
      button("button.plain", isGaps ? "Check this text" : "Code this text", read),
    ),
  ];
};

/** Only the views that list texts need them, and without them an answer is many times smaller. */
function wanted() {
  const listsTexts =
    ["results", "many"].includes(tab) ||
    /[#/](gap|topic|theme|text)-/.test(sheet.open ? trail.at(-1).address : location.hash);
  const filtered = tab === "results" ? filters : {};
  return { place, tab, texts: listsTexts, filters: JSON.stringify(filtered) };
}

/** Slide each row of a list from where it stood, so that the eye can follow a new order. */
function reordering(root, redraw) {
  const tops = () =>
    new Map(
      [...root.querySelectorAll("li[data-key]")].map((row) => [row.dataset.key, row.offsetTop]),
    );
  const before = tops();
  redraw();
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  for (const row of root.querySelectorAll("li[data-key]")) {
    const shift = before.get(row.dataset.key) - row.offsetTop;
    if (shift)
      row.animate({ translate: [`0 ${shift}px`, "0 0"] }, { duration: 350, easing: "ease-out" });
  }
}

function drawView() {
  const isCurrent = viewQuery?.tab === tab;
  find("#report").hidden = tab !== "results";
  find("#told").hidden = tab !== "results";
  find("#work").hidden = tab !== "work";
  find("#view").hidden = ["results", "work"].includes(tab);
  // What was drawn from earlier data would look things up in the new.
  find("#report").inert = !isCurrent;
  document.title = data ? `${view.name}: ${tabs()[tab]} · gistmap` : "gistmap";
  if (tab === "add" && (data || !ADDRESS.get("project"))) return drawStart();
  if (tab === "work" && data) {
    refill(
      find("#work-question"),
      questionSwitch() || written("p.wording", data.wording.includes(" ") && data.wording),
    );
    reordering(find("#panel"), () => refill(find("#panel"), isGaps ? gapPanel() : codePanel()));
  } else if (!isCurrent) fill(find("#view"), html("p.note", "Loading…"));
  else if (tab === "results") drawReport();
  else {
    const draw = { many: manyView, codes: codesView, history: historyView }[tab];
    refill(find("#view"), tab !== "history" && questionSwitch(), draw(view));
  }
}

function goTo(name) {
  history.pushState(null, "", urlOf("/", { view: name, question: place }));
  showTab(name);
}

function showTab(name) {
  tab = name;
  drawBar();
  drawView();
  scrollTo(0, 0);
  if (tab === "work") find("#item").focus({ preventScroll: true });
  sync();
}

function showView(next, query, takeQueue) {
  const isFirst = !data;
  if (data?.place !== next.data.place)
    Object.assign(work, { item: undefined, before: [], ahead: [], done: new Map() });
  if (view?.run !== next.run) answers.clear();
  [view, viewQuery] = [next, query];
  load(next.data);
  if (!link.saving && !mustSync) newCodes.clear();
  if (isFirst || !find(`.app-bar [href$="question=${place}"]`)) drawBar();
  drawView();
  takeQueue(next.queue);
  if (sheet.open) {
    noteSheet();
    drawSheet();
  } else if (isFirst) followAddress();
}

/** Fetch the results as they now stand. Decisions that come meanwhile share one further fetch. */
async function sync() {
  mustSync = true;
  if (isSyncing || !ADDRESS.get("project")) return;
  isSyncing = true;
  showLink();
  while (mustSync) {
    mustSync = false;
    const [query, takeQueue] = [wanted(), expectQueue()];
    try {
      const next = await ask("view", query);
      link.trouble = "";
      if (JSON.stringify(query) === JSON.stringify(wanted())) showView(next, query, takeQueue);
      else mustSync = true;
    } catch (error) {
      failedVersion = lastVersion;
      link.trouble = link.gone ? "" : error.message;
    }
  }
  isSyncing = false;
  if (data && !work.item) drawItem();
  showLink();
}

/** What gistmap had to say of a run. Warnings are open, and the rest is a click away. */
function tell(said) {
  const warnings = said.filter(([level]) => level === "warning");
  const others = said.filter(([level]) => level !== "warning");
  fill(
    find("#told"),
    said.length > 0 &&
      html(
        "div.told",
        html(
          "div",
          notices(warnings),
          others.length > 0 &&
            fold(`${countOf(others.length, "note")} on how the file was read`, () =>
              notices(others),
            ),
        ),
        button("button.link", "Close", () => fill(find("#told"))),
      ),
  );
}

let lastVersion, failedVersion;
/** Notice other tabs, the command line, and gistmap's end. */
async function poll() {
  const wasGone = link.gone;
  if (!document.hidden) {
    lastVersion = (await ask("version").catch(() => null))?.version;
    const isNew = lastVersion && ![view?.version, !wasGone && failedVersion].includes(lastVersion);
    if (isNew && !isSyncing) sync();
  }
  setTimeout(poll, POLL_MS);
}

function showQuestion(next) {
  if (next === place) return sync();
  place = next;
  selected.clear();
  for (const name in filters) delete filters[name];
  if (!sheet.open && !location.hash)
    history.replaceState(null, "", urlOf("/", { view: tab, question: place }));
  sync();
}

always("link", showLink);
always("saved", sync);
always("question", showQuestion);
always("sheet", (address) => {
  const lacksTexts = !viewQuery.texts && /[#/](gap|topic|theme|text)-/.test(address);
  if (lacksTexts || placeOfQuestion(address) !== place)
    queueMicrotask(() => showQuestion(placeOfQuestion(address)));
});
addEventListener("popstate", () => {
  const named = new URLSearchParams(location.search).get("view") ?? "results";
  if (data && named !== tab) showTab(named);
});
// A file that misses the drop zone would replace the app.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

tell(JSON.parse(sessionStorage.getItem(ADDRESS.get("project")) ?? "[]"));
sessionStorage.removeItem(ADDRESS.get("project"));
drawBar();
drawView();
sync();
if (ADDRESS.get("project")) setTimeout(poll, POLL_MS);
