// Confirming and correcting the topics of single texts.

const cutTexts = new Set(texts.cut);
const guessOf = new Map(data.review?.map((row) => [row.text, row.topics]));

/** `teach` learns from the text itself, so the page must hold all of it. */
const canTeach = (text) => data.review && !cutTexts.has(text) && texts.text[text].trim() !== "";

const codesOf = (text) =>
  draft.codes[text] ??
  guessOf.get(text) ??
  present([topicOf(text), otherTopicsOf(text)]).map((topic) => topic.topic);

/** A code is a topic's id, or the name of a new one. */
const codeName = (code) => (topicById.has(code) ? ownName(survivor(topicById.get(code))) : code);

function codeEditor(text) {
  const setCodes = (codes) => changeDraft(() => (draft.codes[text] = [...new Set(codes)]));
  const box = html("input", {
    dir: "auto",
    list: "names",
    placeholder: "Another, or a new one",
    "aria-label": "Add a code",
    onfocus: () =>
      fill(
        find("#names"),
        data.topics
          .filter((topic) => !isMerged(topic))
          .map(ownName)
          .sort(inNaturalOrder)
          .map((value) => html("option", { value })),
      ),
  });
  function onsubmit(event) {
    event.preventDefault();
    const typed = box.value.trim();
    const names = topicNamed(typed) ? [typed] : typed.split(/\s*[|;]\s*/).filter(Boolean);
    box.value = "";
    setCodes([...codesOf(text), ...names.map((name) => topicNamed(name)?.topic ?? name)]);
  }
  function chip(code) {
    function onclick() {
      setCodes(codesOf(text).filter((other) => other !== code));
      box.focus();
    }
    return html(
      "li",
      written("span", codeName(code)),
      !topicById.has(code) && badge("new"),
      html("button", { type: "button", "aria-label": `Remove ${codeName(code)}`, onclick }, "×"),
    );
  }
  const status = () =>
    draft.codes[text] && [
      draft.codes[text].length ? html("b", "✓ Checked") : "With no code, it is skipped.",
      " ",
      action("Reset", () => changeDraft(() => delete draft.codes[text])),
    ];
  const confirm = html("button.plain", "Confirm");
  const form = html(
    "form.codes",
    { onsubmit },
    live("ul.chips", () => codesOf(text).map(chip)),
    box,
    confirm,
    live("small", status),
  );
  for (const event of ["input", "submit"]) {
    form.addEventListener(event, () => fill(confirm, box.value.trim() ? "Add" : "Confirm"));
  }
  return form;
}

const reviewList = () =>
  paged(html("ol.review"), data.review, 5, ({ text }) =>
    html(
      "li",
      html("div", written("p", texts.text[text]), html("small", idInWords(text))),
      codeEditor(text),
    ),
  );
