// Renaming and merging. The page only collects new names; `gistmap edit` applies them.

const newNames = new Map();
let editsSaved = true;

const nameNow = (topic) => newNames.get(topic) ?? topic.name;
const namesakes = (topic) => data.topics.filter((other) => nameNow(other) === nameNow(topic));

function rename(topics, name) {
  for (const topic of topics) {
    if (name === topic.name) newNames.delete(topic);
    else newNames.set(topic, name);
  }
  editsSaved = newNames.size === 0;
  announce("edited");
}

/** What is pending for a topic, in words, or "". */
function editInWords(topic) {
  if (!newNames.has(topic)) return "";
  return `${namesakes(topic).length > 1 ? "Merges into" : "Becomes"} “${nameNow(topic)}”`;
}

/** The same escape as gistmap's own CSV files, so that a spreadsheet runs no name as a formula. */
function csvCell(name) {
  const isNumber = /^[+-][0-9.,]*[0-9]([eE][+-]?[0-9]+)?%?$/.test(name);
  const isFormula = /^'*([\t\r]|\s*[=+\-@])/.test(name) && !isNumber;
  return `"${isFormula ? "'" : ""}${name.replaceAll('"', '""')}"`;
}

function downloadEdits() {
  const topics = [...data.topics].sort((a, b) => a.topic - b.topic);
  const rows = topics.map((topic) => `${topic.topic},${csvCell(nameNow(topic))}\r\n`);
  const file = new Blob(["\ufefftopic,name\r\n", ...rows], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "edits.csv" }).click();
  editsSaved = true;
}

function editForm(topic) {
  const name = html("input", { dir: "auto", onchange: () => rename(namesakes(topic), name.value.trim() || nameNow(topic)) });
  const target = html("select", { onchange: showMerge });
  const merge = html("button.plain", { onclick: () => rename(namesakes(topic), target.value) }, "Merge");
  const undo = html("button.link", { onclick: () => rename([topic], topic.name) }, "Undo");
  const pending = html("p.pending", { role: "status" });

  function showMerge() {
    merge.disabled = !target.value;
  }
  function refresh() {
    const others = new Set(data.topics.map(nameNow).filter((other) => other !== nameNow(topic)));
    name.value = nameNow(topic);
    fill(target, html("option", { value: "" }, "Choose a topic"),
      [...others].sort((a, b) => a.localeCompare(b)).map((other) => html("option", { value: other }, other)));
    fill(pending, newNames.has(topic) && [
      `${editInWords(topic)} once you apply the edits. `, undo, " · ",
      html("button.link", { onclick: downloadEdits }, "Download edits.csv")]);
    showMerge();
  }
  refresh();
  return html("details.edit", { onrefresh: refresh, ...(newNames.size && { open: "" }) },
    html("summary", "Rename or merge"),
    html("div.fields", html("label", "Name", name),
      data.topics.length > 1 && [html("label", "Merge into", target), merge]),
    pending);
}

listen("edited", () => {
  find("#edits").hidden = newNames.size === 0;
  fill(find("#edits b"), `${countOf(newNames.size, "topic")} edited.`);
  find("details.edit")?.dispatchEvent(new Event("refresh"));
});
find("#edits [data-action=download]").addEventListener("click", downloadEdits);
find("#edits [data-action=discard]").addEventListener("click", () => {
  newNames.clear();
  editsSaved = true;
  announce("edited");
});
addEventListener("beforeunload", (event) => editsSaved || event.preventDefault());
