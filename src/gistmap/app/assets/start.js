// Starting: a recent project, a sample, or a file. Next week's file comes in the same way.

const JOBS = {
  gaps: ["Find the articles to write", "Tickets or questions, and a help centre"],
  topics: ["Code the answers", "A survey's open questions, reviews or feedback"],
};
const ROLES = {
  gaps: {
    text: "Text",
    id: "Id",
    thread: "Ticket or thread",
    author: "Author",
    role: "Customer or staff",
    time: "Date",
    by: "Segment",
    score: "Rating",
  },
  topics: {
    text: "Open question",
    id: "Id",
    coded: "Codes given so far",
    time: "Date or wave",
    by: "Segment",
    score: "Rating",
    weight: "Weight",
  },
};
const REPEATABLE = ["text", "by", "coded"];

/** What has been chosen so far. `id` names the files that gistmap holds for it. */
let setup;
const newSetup = () => (setup = { id: crypto.randomUUID(), files: {}, reading: {} });
const startRoot = () => find("#view");
const projectLink = (id) => urlOf("/", { project: id });

/** Run a step, and show in the page why it failed. */
async function attempt(step) {
  setup.error = "";
  try {
    await step();
  } catch (error) {
    setup.error = error.message;
  }
  setup.busy = "";
  drawStart();
}

/** The files that were dropped, with the paths of those in folders. */
async function filesIn(entry) {
  if (entry.isFile)
    return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const each of some) files.push(...(await filesIn(each)));
  }
  return files;
}

async function upload(part, chosen) {
  // A folder of documents is often a repository, whose history and libraries are no documents.
  const files = chosen.filter(([path]) => !/\/(\.git|node_modules)\//.test(path));
  if (!files.length) return;
  if (sum(files.map(([, file]) => file.size)) > start.most_bytes) {
    throw new Error(
      `That is over the limit of ${start.most_bytes / 1e6} MB. The command line takes larger files.`,
    );
  }
  delete setup.files[part];
  for (const [at, [path, file]] of files.entries()) {
    setup.busy =
      files.length > 1 ? `Reading file ${at + 1} of ${files.length}…` : `Reading ${path}…`;
    if (at % 20 === 0) drawStart();
    await request("upload", { setup: setup.id, part, path, first: at === 0 }, file);
  }
  setup.files[part] = files.length > 1 ? countOf(files.length, "file") : files[0][0];
  if (part === "texts") await readColumns();
}

async function readColumns() {
  setup.preview = undefined;
  setup.preview = await ask("preview", {}, { setup: setup.id, reading: setup.reading });
  setup.job = setup.preview.job;
  setup.roles = setup.preview.columns.map((column) => column.role);
}

/** For a file that gistmap can't read by itself, such as a workbook with several sheets. */
function readingFields() {
  const one = ([name, label]) =>
    html(
      "label.line",
      label,
      textBox(setup.reading[name] ?? "", {
        placeholder: "Blank to guess",
        onchange: ({ target: { value } }) => {
          setup.reading[name] = value.trim() || undefined;
          attempt(readColumns);
        },
      }),
    );
  const labels = {
    sheet: "Worksheet",
    header: "The header's row, or “none”",
    separator: "Separator",
    encoding: "Encoding",
  };
  return html(
    "details.aside",
    html("summary", "How to read the file"),
    html("div.settings", Object.entries(labels).map(one)),
  );
}

function dropZone(part, title, about, takesFolder) {
  const take = (files) => attempt(async () => upload(part, await files));
  const onchange = ({ target }) =>
    take([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  const picker = (label, options) =>
    html(
      "label.plain",
      label,
      html("input", {
        type: "file",
        "aria-label": `${title}: ${label.toLowerCase()}`,
        onchange,
        ...options,
      }),
    );
  function ondrop(event) {
    event.preventDefault();
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    const plain = [...event.dataTransfer.files].map((file) => [file.name, file]);
    take(
      entries.some((entry) => entry?.isDirectory)
        ? Promise.all(entries.map(filesIn)).then((all) => all.flat())
        : plain,
    );
  }
  const chosen = setup.files[part];
  return html(
    chosen ? "div.drop.filled" : "div.drop",
    { "data-key": part, ondrop, ondragover: (event) => event.preventDefault() },
    html("div", html("h2", title), html("p.note", chosen ? bold("✓ ", theirs(chosen)) : about)),
    html(
      "div.actions",
      picker(takesFolder ? "Choose files" : "Choose a file", { multiple: takesFolder && "" }),
      takesFolder && picker("Choose a folder", { webkitdirectory: "" }),
    ),
  );
}

function columnRow({ name, wording, values }, at) {
  const roles = ROLES[setup.job];
  const role = setup.roles[at] in roles ? setup.roles[at] : "";
  function onchange({ target: { value } }) {
    if (!REPEATABLE.includes(value))
      setup.roles = setup.roles.map((each) => (each === value ? "" : each));
    setup.roles[at] = value;
    drawStart();
  }
  return html(
    role ? "li.used" : "li",
    html(
      "label",
      written("b", wording || name),
      !ADDRESS.get("project") &&
        html(
          "select",
          { onchange, "aria-label": `Use ${name} as`, "data-drawn": "" },
          option("", "Not used"),
          Object.entries(roles).map((each) => option(...each, role)),
        ),
    ),
    html(
      "div.cells",
      values.map((value) => written("span", value)),
    ),
  );
}

function settings() {
  const has = (role) => setup.roles.includes(role);
  const box = (name, label, isOn) =>
    html(
      "label.tick",
      { "data-key": name },
      html("input", {
        type: "checkbox",
        checked: (setup[name] ??= isOn) && "",
        onchange: ({ target }) => (setup[name] = target.checked),
      }),
      label,
    );
  const line = (name, label, placeholder) =>
    html(
      "label.line",
      { "data-key": name },
      label,
      textBox(setup[name] ?? "", {
        placeholder,
        oninput: ({ target }) => (setup[name] = target.value),
      }),
    );
  return html(
    "div.settings",
    line("name", "The project's name", setup.files.texts.replace(/\.[^.]*$/, "")),
    has("score") &&
      line("scale", "The rating's scale, worst to best", "Such as 1-5. Blank to guess"),
    setup.job === "topics" && [
      line("count", "How many topics to start from", "Blank to let gistmap choose"),
      box("tone", "Tell praise from complaint", true),
      has("score") && box("nps", "The rating is a Net Promoter question, from 0 to 10", false),
    ],
  );
}

function jobChoice() {
  const one = ([job, [title, about]]) =>
    html(
      "label.card",
      html("input", {
        type: "radio",
        name: "job",
        "data-drawn": "",
        checked: setup.job === job && "",
        onchange: () => ((setup.job = job), drawStart()),
      }),
      html("span", bold(title), html("small", about)),
    );
  return html(
    "div.cards",
    { role: "radiogroup", "aria-label": "What to do" },
    Object.entries(JOBS).map(one),
  );
}

function runSetup() {
  const { id, job, name, scale, tone, nps, count, reading, preview, roles } = setup;
  const used = preview?.columns
    .map(({ name: column }, at) => [column, roles[at]])
    .filter(([, role]) => role in ROLES[job]);
  return run({ setup: id, job, name, scale, tone, nps, count, reading, roles: used });
}

const run = (body) =>
  attempt(async () => {
    setup.isCancelled = false;
    setup.run = { stage: "Starting", notices: [] };
    drawStart();
    find("#view .progress button").focus();
    try {
      const started = await ask("run", {}, body);
      for (;;) {
        setup.run = await ask("progress", { ...started, cancel: setup.isCancelled });
        if (setup.run.ended) break;
        drawStart();
        await new Promise((done) => setTimeout(done, 250));
      }
      const { ended, error, project, notices: said } = setup.run;
      if (ended === "done") {
        sessionStorage.setItem(project, JSON.stringify(said));
        location.assign(projectLink(project));
        // The form would otherwise show again while the project loads.
        await new Promise(() => {});
      }
      throw new Error(ended === "cancelled" ? "Cancelled. Nothing was changed." : error);
    } finally {
      setup.run = undefined;
    }
  });

function progressView() {
  const { stage, done, total, notices: said } = setup.run;
  const cancel = () => (setup.isCancelled = true);
  return html(
    "div.progress",
    html("h1", "Reading your texts"),
    html("p", { role: "status" }, `${setup.isCancelled ? "Cancelling" : stage}…`),
    html(
      "div.row",
      html("progress", { "aria-label": stage, ...(total && { max: total, value: done }) }),
      button("button.plain", "Cancel", cancel),
    ),
    notices(said),
  );
}

function formView() {
  const { preview, job, files } = setup;
  const isNext = Boolean(ADDRESS.get("project"));
  const needsDocuments = job === "gaps" && !isNext && !files.documents;
  const isReady = isNext ? true : preview && setup.roles.includes("text") && !needsDocuments;
  const kinds = `CSV, Excel, JSON, SPSS and more, up to ${start.most_bytes / 1e6} MB. It stays on this computer.`;
  return [
    dropZone("texts", isNext ? "Drop the next file here" : "Drop a file of texts here", kinds),
    preview && [
      !isNext && part("What to do", jobChoice()),
      part(`The columns, and the first of ${countOf(preview.rows, "row")}`, [
        paged(
          html("ul.column-list"),
          preview.columns.map((...each) => each),
          40,
          (each) => columnRow(...each),
        ),
        notices(preview.notices),
      ]),
    ],
    files.texts && !isNext && readingFields(),
    (isNext ? isGaps : preview && job === "gaps") &&
      dropZone(
        "documents",
        isNext ? "Drop the documents here, if they have changed" : "Drop the documents here",
        "A folder of Markdown, HTML, Word or PDF files, or a table with an article in each row.",
        true,
      ),
    !isNext &&
      preview &&
      job === "topics" &&
      dropZone(
        "codebook",
        "A codebook, if you have one",
        "A table with a name for each code. Without one, gistmap finds the topics.",
      ),
    !isNext && preview && settings(),
    html("p.error", { role: "alert" }, setup.error),
    html("p.busy", { role: "status" }, setup.busy),
    (isNext ? files.texts || files.documents || isGaps : preview) &&
      html(
        "div.row.run",
        button(
          "button.primary",
          !isNext
            ? "Run"
            : files.texts || files.documents
              ? "Add to the project"
              : "Read the documents again",
          runSetup,
          {
            disabled: !(isReady && !setup.busy) && "",
          },
        ),
        !isReady &&
          html(
            "small",
            needsDocuments ? "Choose the documents first." : "Say which column holds the text.",
          ),
      ),
  ];
}

function homeView() {
  const sample = ([job, [title, about]]) =>
    button("button.card", html("span", bold(title), html("small", about)), () =>
      run({ sample: job }),
    );
  const recent = ({ id, name, folder }) =>
    html(
      "li",
      html(
        "a.card",
        { href: projectLink(id) },
        html("span", written("b", name), written("small", folder)),
      ),
    );
  const isFresh = !setup.files.texts;
  return [
    html("h1", "What are people telling you?"),
    html(
      "p.lede",
      "gistmap sorts thousands of short texts, asks you to read the few that matter most, and gives figures that you can defend.",
    ),
    formView(),
    isFresh &&
      start.recent.length > 0 &&
      part("Recent projects", html("ul.cards", start.recent.map(recent))),
    isFresh && part("Or try a sample", html("div.cards", Object.entries(JOBS).map(sample))),
  ];
}

const nextFileView = () => [
  html("h1", "Add the next file"),
  html(
    "p.lede",
    "It is read as the last one was. Every decision holds, and gaps and codes keep their names.",
  ),
  formView(),
];

let start;
async function drawStart() {
  start ??= await ask("start");
  if (!setup) newSetup();
  if (tab !== "add") return;
  const content = setup.run ? progressView() : ADDRESS.get("project") ? nextFileView() : homeView();
  refill(startRoot(), html("div.start", content));
}
