// Renaming and merging. The page only collects the edits; `gistmap edit` applies them.

/** Topic → {name} or {into: another topic}. */
const edits = new Map();
let editsSaved = true;

const ownName = (topic) => edits.get(topic)?.name ?? topic.name;
const survivor = (topic) => (edits.get(topic)?.into ? survivor(edits.get(topic).into) : topic);

function setEdit(topic, edit) {
  if (edit) edits.set(topic, edit);
  else edits.delete(topic);
  announce("edited");
}

/** `gistmap edit` merges topics that share a name, so the page says so at once. */
function rename(topic, name) {
  const namesake = data.topics.find(
    (other) => survivor(other) !== topic && ownName(other).toLowerCase() === name.toLowerCase(),
  );
  if (namesake && name !== topic.name) setEdit(topic, { into: survivor(namesake) });
  else setEdit(topic, name !== topic.name && { name });
}

/** The same escape as gistmap's own CSV files, so that a spreadsheet runs no name as a formula. */
function csvCell(name) {
  const isNumber = /^[+-][0-9.,]*[0-9]([eE][+-]?[0-9]+)?%?$/.test(name);
  const isFormula = /^'*([\t\r]|\s*[=+\-@])/.test(name) && !isNumber;
  return `"${isFormula ? "'" : ""}${name.replaceAll('"', '""')}"`;
}

function downloadEdits() {
  // With `size` the file counts as one of gistmap's own tables, whose escapes are undone on reading.
  const rows = [...edits].map(([topic, { name, into }]) =>
    [topic.topic, name ? csvCell(name) : "", topic.size, into ? `merge ${into.topic}` : ""].join(),
  );
  const lines = ["\ufefftopic,name,size,action", ...rows].map((line) => `${line}\r\n`);
  const file = new Blob(lines, { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: "edits.csv" }).click();
  editsSaved = true;
}

function field(label, input, action, submit) {
  function onsubmit(event) {
    event.preventDefault();
    submit(input.value.trim());
  }
  return html(
    "form.field",
    { onsubmit },
    html("label", label, input),
    html("button.plain", action),
  );
}

function editFields(topic) {
  const others = data.topics
    .filter((other) => other !== topic && survivor(other) === other)
    .sort((a, b) => inNaturalOrder(ownName(a), ownName(b)));
  const option = (other) => html("option", { value: other.topic }, ownName(other));
  const near = others.filter((other) => topic.theme && other.theme === topic.theme);
  const far = others.filter((other) => !near.includes(other));
  const target = html(
    "select",
    { required: "" },
    html("option", { value: "" }, "Choose a topic"),
    near.length > 0 && html("optgroup", { label: "Same theme" }, near.map(option)),
    far.length > 0 && html("optgroup", { label: "Other topics" }, far.map(option)),
  );
  return [
    field(
      "New name",
      html("input", { dir: "auto", required: "", value: ownName(topic) }),
      "Rename",
      (name) => rename(topic, name || topic.name),
    ),
    others.length > 0 &&
      field("Merge into", target, "Merge", (id) =>
        setEdit(topic, { into: topicById.get(Number(id)) }),
      ),
  ];
}

function pendingNote(topic) {
  const { into } = edits.get(topic);
  return html(
    "p.pending",
    into ? ["Merges into ", linkTo(survivor(into))] : ["Renamed from ", html("bdi", topic.name)],
    ". ",
    html("button.link", { onclick: () => setEdit(topic, null) }, "Undo"),
    " · ",
    html("button.link", { onclick: downloadEdits }, "Download edits.csv"),
  );
}

function editForm(topic) {
  const summary = html("summary", "Rename or merge");
  const body = html("div", { "aria-live": "polite" });
  const draw = () =>
    fill(
      body,
      survivor(topic) === topic && editFields(topic),
      edits.has(topic) && pendingNote(topic),
    );
  function onrefresh() {
    draw();
    // The control that had the focus is gone.
    summary.focus();
  }
  draw();
  return html("details.edit", { onrefresh, ...(edits.size && { open: "" }) }, summary, body);
}

listen("edited", () => {
  editsSaved = edits.size === 0;
  for (const topic of data.topics) {
    const kept = survivor(topic);
    const name = kept === topic ? ownName(topic) : `${topic.name} → ${ownName(kept)}`;
    if (name === nameOf(topic)) continue;
    topic.editedName = name;
    for (const node of findAll(`[data-name="${topic.address}"]`)) fill(node, name);
  }
  find("#edits").hidden = edits.size === 0;
  fill(find("#edits b"), `${countOf(edits.size, "topic")} edited.`);
  find("details.edit")?.dispatchEvent(new Event("refresh"));
});
find("#edits [data-action=download]").addEventListener("click", downloadEdits);
find("#edits [data-action=discard]").addEventListener("click", () => {
  edits.clear();
  announce("edited");
});
addEventListener("beforeunload", (event) => editsSaved || event.preventDefault());
