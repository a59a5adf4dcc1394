// The code frame: renaming, merging, splitting and excluding codes, and arranging them in nets.

const editTopics = (edits) => save("edit", { topics: edits });

const netNames = () =>
  html(
    "datalist",
    { id: "net-names" },
    [...new Set(present(data.topics.map((topic) => topic.theme)))].map((name) => option(name)),
  );

const othersThan = (topic) =>
  data.topics.filter((other) => other !== topic).sort((a, b) => inNaturalOrder(a.name, b.name));

function topicEditor(topic) {
  const id = topic.topic;
  async function merge(into) {
    const batch = await editTopics({ merge: [[Number(into), id]] });
    if (batch !== null && sheet.open) replaceSheet(addressOf("topic", into));
  }
  return html(
    "div.edit",
    field("Name", textBox(topic.name, { required: "" }), "Rename", (name) =>
      editTopics({ rename: { [id]: name } }),
    ),
    field(
      "Net",
      textBox(topic.theme ?? "", { list: "net-names", placeholder: "None" }),
      "Set",
      (net) => editTopics({ themes: { [id]: net } }),
    ),
    field(
      "Merge into",
      choice(`Choose a ${data.unit}`, othersThan(topic), "topic"),
      "Merge",
      merge,
    ),
    html(
      "div.actions",
      button("button.plain", "Split in two", () => editTopics({ split: { [id]: 2 } })),
      button(
        "button.plain",
        topic.excluded ? "Include in the shares" : "Exclude from the shares",
        () => editTopics({ [topic.excluded ? "include" : "exclude"]: [id] }),
      ),
    ),
  );
}

controls.topic = (topic) =>
  fold("Rename, merge, split or exclude", () => [netNames(), topicEditor(topic)]);

function codesView() {
  const top = greatest(data.topics.map((topic) => topic.high ?? topic.share));
  function row(topic) {
    const agreement = data.agreement.find((each) => each.name === topic.name);
    const body = html("div");
    const ontoggle = ({ target }) =>
      target.open &&
      !body.firstChild &&
      fill(
        body,
        html(
          "div.columns",
          topicEditor(topic),
          html(
            "div",
            quotes(topic.examples.slice(0, 4)),
            html("a", { href: topic.address }, `Read its ${countOf(topic.count, "text")}`),
          ),
        ),
      );
    return html(
      "li",
      { "data-key": topic.address },
      html(
        "details.gap-row.code-row",
        { ontoggle },
        html(
          "summary",
          written("b.title", topic.name),
          html(
            "span.judged",
            topic.theme && written("span.badge", topic.theme),
            topic.excluded && badge("excluded"),
            agreement && trustInWords(agreement),
          ),
          shareBar(topic, top),
          html(
            "span.value",
            !topic.excluded && [
              bold(percent(topic.share)),
              " ",
              html("small", intervalInWords(topic)),
            ],
          ),
        ),
        body,
      ),
    );
  }
  return [
    html("h1", countOf(data.topics.length, data.unit)),
    html(
      "p.note",
      "Open one to rename, merge or split it, or to put it in a net. A new code starts with its first answer.",
    ),
    netNames(),
    html("ol.gap-list", data.topics.map(row)),
    data.themes.length > 0 && isCoded && part("Nets", sizeChart(data.themes, 30)),
  ];
}
