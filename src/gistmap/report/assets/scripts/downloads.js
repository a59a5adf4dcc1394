// The bar that offers the reader's changes as files, with the commands that apply them.

/** The same escape as gistmap's own CSV files, so that a spreadsheet runs no cell as a formula. */
function csvCell(value) {
  const cell = String(value);
  const isNumber = /^[+-][0-9.,]*[0-9]([eE][+-]?[0-9]+)?%?$/.test(cell);
  const isFormula = /^'*([\t\r]|\s*[=+\-@])/.test(cell) && !isNumber;
  return `"${isFormula ? "'" : ""}${cell.replaceAll('"', '""')}"`;
}

function download(name, header, rows) {
  const lines = [header, ...rows.map((row) => row.map(csvCell).join())];
  const file = new Blob(["\ufeff", ...lines.map((line) => `${line}\r\n`)], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: name }).click();
  isDraftSafe = true;
}

function downloadEdits() {
  function row(topic) {
    const kept = survivor(topic);
    const { excluded } = editOf(topic);
    const shares = excluded === undefined ? "" : excluded ? "exclude" : "include";
    // A merged topic gets the survivor's name too, or a name from an earlier edit could win.
    return [
      topic.topic,
      ownName(kept),
      topic.size,
      kept === topic ? shares : `merge ${kept.topic}`,
    ];
  }
  // With `size` the file counts as one of gistmap's own tables, whose escapes are undone on reading.
  download("edits.csv", "topic,name,size,action", editedTopics().map(row));
}

function downloadReview() {
  const names = (text) => [...new Set(codesOf(text).map(codeName))].join("|");
  const rows = checkedTexts().map((text) => [idOf(text) ?? "", texts.text[text], names(text)]);
  download("review.csv", "text_id,text,codes", rows);
}

const shellWord = (word) =>
  /^[\p{L}\p{N}_./:+-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Each command takes the model that the one before it wrote, and the last writes a new report. */
function commands() {
  // Texts that came from Python have no file.
  const source = data.source === "the texts" ? "TEXTS" : data.source;
  const steps = [];
  let model = "model";
  function step(command, file, out) {
    steps.push([command, model, file, "--out", out]);
    model = `${out}/model`;
  }
  if (editedTopics().length) step("edit", "edits.csv", "edited");
  if (checkedTexts().length) step("teach", "review.csv", "taught");
  if (isGaps)
    steps.push([
      "gaps",
      source,
      data.documents_source ?? "DOCS",
      "--model",
      model,
      "--out",
      "revised",
    ]);
  else steps.at(-1).push("--texts", source);
  steps.at(-1).push(...data.options);
  return steps.map((words) => ["gistmap", ...words.map(shellWord)].join(" "));
}

function showDraft() {
  const bar = find("#edits");
  const [edited, checked] = [editedTopics().length, checkedTexts().length];
  const button = (selector, label, onclick) => html(selector, { onclick }, label);
  const hadFocus = bar.contains(document.activeElement);
  function close() {
    earlierDrafts.length = 0;
    showDraft();
  }
  bar.hidden = !hasEdits() && !earlierDrafts.length;
  fill(
    find("#edits b"),
    [
      edited && `${countOf(edited, "topic")} edited.`,
      checked && `${countOf(checked, "text")} checked.`,
    ]
      .filter(Boolean)
      .join(" ") || "No edits left.",
  );
  fill(
    find("#edits .actions"),
    earlierDrafts.length > 0 && button("button.plain", "Undo", undoChange),
    hasEdits()
      ? button("button.plain", "Discard", discardDraft)
      : button("button.plain", "Close", close),
    edited > 0 && button("button.primary", "Download edits.csv", downloadEdits),
    checked > 0 && button("button.primary", "Download review.csv", downloadReview),
  );
  fill(
    find("#edits .commands"),
    hasEdits() && [
      html(
        "small",
        "To apply, download to this report's folder",
        checked > 0 && ", in place of its review.csv,",
        " and run there, with your inputs' paths:",
      ),
      commands().map((command) => html("code", command)),
    ],
  );
  if (hadFocus) bar.querySelector("button").focus();
}

listen("edited", showDraft);
// The page keeps this much room free, so that the bar hides neither the focus nor the footer.
new ResizeObserver(([{ target }]) =>
  document.documentElement.style.setProperty("--bar", `${target.offsetHeight}px`),
).observe(find("#edits"));
