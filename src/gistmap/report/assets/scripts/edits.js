// Renaming, merging and excluding topics.

const editOf = (topic) => draft.edits[topic.topic] ?? {};
const ownName = (topic) => editOf(topic).name ?? topic.name;
const isExcluded = (topic) => editOf(topic).excluded ?? topic.excluded;
const isMerged = (topic) => "into" in editOf(topic);
const survivor = (topic) => (isMerged(topic) ? survivor(topicById.get(editOf(topic).into)) : topic);

/** The topic that will have a name. As in `gistmap edit`, case makes no difference. */
function topicNamed(name, except) {
  const caseless = (words) => words.toUpperCase().toLowerCase();
  return data.topics.find(
    (topic) => topic !== except && !isMerged(topic) && caseless(ownName(topic)) === caseless(name),
  );
}

/** Only what differs from the model is kept. */
function amend(topic, changes) {
  const kept = Object.entries({ ...editOf(topic), ...changes }).filter(
    ([key, value]) => value !== topic[key],
  );
  if (kept.length) draft.edits[topic.topic] = Object.fromEntries(kept);
  else delete draft.edits[topic.topic];
}

function merge(topic, target) {
  draft.edits[topic.topic] = { into: target.topic };
}

/** `gistmap edit` merges topics that share a name, so the page says so at once. */
function rename(topic, name) {
  const namesake = topicNamed(name, topic);
  if (namesake) merge(topic, namesake);
  else amend(topic, { name });
}

/** Give a topic its first name again. One that has taken that name gets its own back in turn. */
function restoreName(topic) {
  amend(topic, { name: topic.name });
  const namesake = topicNamed(topic.name, topic);
  if (namesake && namesake.name !== ownName(namesake)) restoreName(namesake);
}

function restore(topic) {
  delete draft.edits[topic.topic];
  restoreName(topic);
}

function field(label, input, verb, submit) {
  function onsubmit(event) {
    event.preventDefault();
    changeDraft(() => submit(input.value.trim()));
  }
  return html("form.field", { onsubmit }, html("label", label, input), html("button.plain", verb));
}

const excludeButton = (topic) =>
  live(
    "span.hint",
    () =>
      !isMerged(topic) &&
      action(isExcluded(topic) ? "Include in the shares" : "Exclude from the shares", () =>
        changeDraft(() => amend(topic, { excluded: !isExcluded(topic) })),
      ),
  );

function editFields(topic) {
  const others = data.topics
    .filter((other) => other !== topic && !isMerged(other))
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
    others.length > 0 && [
      field("Merge into", target, "Merge", (id) => merge(topic, topicById.get(Number(id)))),
      html("p.field", excludeButton(topic)),
    ],
  ];
}

function pendingNote(topic) {
  const { name, excluded } = editOf(topic);
  return html(
    "p.pending",
    isMerged(topic) && ["Merges into ", html("bdi", ownName(survivor(topic))), ". "],
    name && ["Renamed from ", html("bdi", topic.name), ". "],
    excluded !== undefined && `To be ${excluded ? "excluded from" : "included in"} the shares. `,
    action("Undo", () => changeDraft(() => restore(topic))),
    " · ",
    action("Download edits.csv", downloadEdits),
  );
}

function editForm(topic) {
  const body = live("div", () => [
    !isMerged(topic) && editFields(topic),
    draft.edits[topic.topic] && pendingNote(topic),
  ]);
  body.setAttribute("aria-live", "polite");
  const summary = html("summary", "Rename, merge or exclude");
  const form = html("details.edit", { open: editedTopics().length > 0 && "" }, summary, body);
  body.addEventListener("refresh", () => {
    form.open ||= topic.topic in draft.edits;
    // The control that had the focus is gone.
    if (document.activeElement === document.body) summary.focus();
  });
  return form;
}

listen("edited", () => {
  for (const topic of data.topics) {
    const merged = isMerged(topic) ? `${topic.name} → ` : "";
    const name =
      merged + ownName(survivor(topic)) + (editOf(topic).excluded ? " (to exclude)" : "");
    if (name === nameOf(topic)) continue;
    topic.editedName = name;
    for (const node of findAll(`[data-name="${topic.address}"]`)) fill(node, name);
  }
});
