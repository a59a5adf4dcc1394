// Coding answers: one at a time, or many at once.

const TONE_KEYS = {
  positive: ["P", "Praise"],
  neutral: ["N", "Neutral"],
  negative: ["C", "Complaint"],
};
const MOST_OFFERED = 9;

/** As gistmap compares the names of codes. */
const codeKey = (name) =>
  name.normalize("NFKC").replaceAll("_", " ").toLowerCase().trim().split(/\s+/).join(" ");
/** Codes that were made since gistmap last sent its list. */
const newCodes = new Set();
const codeNames = () => [...new Set([...data.topics.map((topic) => topic.name), ...newCodes])];

/** The codes that some typed letters could mean, the likeliest first, and then the letters as a new code. */
function codesLike(typed) {
  const key = codeKey(typed);
  if (!key) return [];
  const place = (name) => (codeKey(name) === key ? -1 : ` ${codeKey(name)}`.indexOf(` ${key}`));
  const found = codeNames()
    .filter((name) => codeKey(name) === key || place(name) >= 0)
    .sort((a, b) => place(a) - place(b))
    .slice(0, MOST_OFFERED - 1);
  return found.some((name) => codeKey(name) === key) ? found : [...found, typed.trim()];
}

/**
 * What is ticked and typed, with the code that the typing stands for. If nothing is, the guess
 * stands, so a better code replaces a wrong guess with one key.
 */
function draftCodes({ draft, guess }) {
  const typed = codesLike(draft.typed)[draft.at];
  const codes = [...new Set(present([draft.ticked, typed]))];
  return codes.length ? codes.filter((name) => codeKey(name) !== "no code") : guess;
}

function saveCodes(item, codes) {
  const tone = Object.fromEntries(
    Object.entries(item.draft.tone).filter(([name]) => codes.includes(name)),
  );
  for (const name of codes) if (!codeNames().includes(name)) newCodes.add(name);
  item.draft = undefined;
  decide({ codes, tone });
}

function codeBox(item, redraw) {
  const { draft } = item;
  function onkeydown(event) {
    const matches = codesLike(draft.typed);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (step) draft.at = clamp(draft.at + step, 0, Math.max(matches.length - 1, 0));
    else if (event.key === "Enter" && !matches.length) return saveCodes(item, draftCodes(item));
    else {
      if (event.key === "Enter") tick(item, matches[draft.at], true);
      Object.assign(draft, { typed: (event.target.value = ""), at: 0 });
      find("#item").focus({ preventScroll: true });
    }
    redraw();
  }
  function oninput({ target }) {
    Object.assign(draft, { typed: target.value, at: 0 });
    redraw();
  }
  return html("input", {
    type: "search",
    dir: "auto",
    autocomplete: "off",
    placeholder: "Another code, or a new one ( / )",
    "aria-label": "Another code, or a new one",
    oninput,
    onkeydown,
  });
}

function tick({ draft }, name, isTicked) {
  draft.ticked = [...draft.ticked.filter((other) => other !== name), ...(isTicked ? [name] : [])];
  if (!draft.offered.includes(name)) draft.offered.push(name);
}

function codeChoices(item, box, redraw) {
  const { draft, guess } = item;
  const isTyping = draft.typed.trim() !== "";
  function row(name, at) {
    const isTicked = draft.ticked.includes(name) || (isTyping && at === draft.at);
    function onchange({ target }) {
      tick(item, name, isTyping || target.checked);
      draft.typed = box.value = "";
      redraw();
    }
    const key = !isTyping && at < MOST_OFFERED && at + 1;
    return html(
      "li",
      { "data-key": `code ${name}` },
      html(
        "label",
        html("kbd", { "aria-hidden": true }, key),
        html("input", {
          type: "checkbox",
          checked: isTicked && "",
          "aria-keyshortcuts": key,
          onchange,
        }),
        written("span", name),
        guess.includes(name) && html("span.badge.strong", "Guess"),
        !codeNames().includes(name) && html("span.badge.new", "New code"),
      ),
    );
  }
  return html(
    "ul.choices",
    { "aria-label": "Codes" },
    (isTyping ? codesLike(draft.typed) : draft.offered).map(row),
  );
}

/** The keys set the tone of the code that was ticked last. */
function toneChoices(item, codes, redraw) {
  const { tone } = item.draft;
  function row(name) {
    const choose = ([word, [key, label]]) => {
      function onclick() {
        if (tone[name] === word) delete tone[name];
        else tone[name] = word;
        redraw();
      }
      const options = { "aria-pressed": String(tone[name] === word) };
      return name === codes.at(-1)
        ? keyed("button.quiet", key, label, onclick, options)
        : button("button.quiet", label, onclick, options);
    };
    return html(
      "div.row",
      { role: "group", "aria-label": `Tone of ${name}`, "data-key": name },
      written("small", name),
      Object.entries(TONE_KEYS).map(choose),
    );
  }
  return html("div.tone-choices", codes.map(row));
}

function codeCard(item) {
  const given = item.said?.codes ?? item.given;
  const offered = present([given, item.guess, item.suggestions]);
  const largest = codeNames().slice(0, MOST_OFFERED);
  const all = [...new Set([...offered, ...newCodes, ...largest])];
  item.draft ??= {
    ticked: given ?? [],
    tone: { ...item.said?.tone },
    at: 0,
    offered: all.slice(0, Math.max(MOST_OFFERED, given?.length ?? 0)),
  };
  item.draft.typed = "";
  // Someone who said "no code" has refused the guess.
  if (given?.length === 0) item.guess = [];
  const [choices, verdicts] = [html("div.coding"), html("div.verdicts")];
  const box = codeBox(item, redraw);
  function redraw() {
    const codes = draftCodes(item);
    const label = codes.length ? ["Save as ", theirs(codes.join(" + "))] : "Save with no code";
    refill(
      choices,
      codeChoices(item, box, redraw),
      view.has_tone && toneChoices(item, codes, redraw),
    );
    refill(
      verdicts,
      html(
        "div.row",
        keyed("button.primary", "Enter", label, () => saveCodes(item, codes)),
        codes.length > 0 && keyed("button.plain", "0", "No code", () => saveCodes(item, [])),
        moves(skipItem),
      ),
    );
  }
  redraw();
  return [
    html(
      "div.pair",
      html(
        "article.ticket",
        html(
          "small.why",
          item.is_random
            ? "Drawn at random, to correct the shares"
            : "gistmap would learn much from this one",
        ),
        written("p.said.answer", withoutBlankLines(item.text)),
        itemFacts(item),
        fold([html("kbd", { "aria-hidden": true }, "T"), " Whole row"], () => wholeRow(item.key), {
          "aria-keyshortcuts": "T",
        }),
      ),
      html("div.evidence", html("div.search", box), choices),
    ),
    verdicts,
  ];
}

/** The codes' shares, beside the answer. */
function codePanel() {
  const { outlook } = view;
  const notes = new Map(data.summary.notes);
  const progress = present([
    outlook &&
      (outlook.pays
        ? `Keep going: 100 more should add about ${countOf(Math.round(100 * outlook.gain), "point")} to agreement.`
        : bold("More checking has stopped paying: 100 more would add under a point to agreement.")),
    notes.get("Agreement")?.[0],
    notes.get("Base"),
  ]);
  const row = (topic) =>
    html(
      "li",
      { "data-key": topic.address },
      linkTo(topic),
      html("small", bold(percent(topic.share)), " ", intervalInWords(topic)),
    );
  return [
    html("h2", `${countOf(view.coded, "answer")} coded`),
    html(
      "p.note",
      progress.map((said) => html("span.line", said)),
    ),
    paged(html("ol.live"), countedTopics, 15, row),
  ];
}

/** The keys of the answers that are selected in "Code many". */
const selected = new Set();

function manyView() {
  const name = textBox("", {
    list: "code-names",
    "aria-label": "The code to give",
    placeholder: "A code, or a new one",
  });
  const count = html("b", { role: "status" });
  let found = [];
  function showSelection() {
    fill(count, `${number(selected.size)} selected`);
    for (const box of findAll("#view .selectable input"))
      box.checked = selected.has(Number(box.value));
  }
  function select(keys, isSelected) {
    for (const key of keys) selected[isSelected ? "add" : "delete"](key);
    showSelection();
  }
  async function apply(change, needsName = true) {
    const typed = name.value.trim();
    if (!selected.size || (needsName && !typed))
      return (selected.size ? name : find("#view [type=search]")).focus();
    const code = codeNames().find((each) => codeKey(each) === codeKey(typed)) ?? typed;
    const chosen = allTexts.filter((text) => selected.has(texts.key[text]));
    const rows = chosen.map((text) => ({
      key: texts.key[text],
      codes: [...new Set(change(text, code))],
    }));
    if ((await save("decide", { rows })) !== null) select([...selected], false);
  }
  const shownCodes = (text) =>
    present([topicOf(text), otherTopicsOf(text)]).map((topic) => topic.name);
  function list(rows, row) {
    found = rows.map((text) => texts.key[text]);
    return paged(
      html("ul.text-list.selectable"),
      rows,
      30,
      (text) => {
        const key = texts.key[text];
        const node = row(text);
        const onchange = ({ target }) => select([key], target.checked);
        node.prepend(
          html("input", {
            type: "checkbox",
            value: key,
            checked: selected.has(key) && "",
            "aria-label": `Select ${idInWords(text)}`,
            onchange,
          }),
        );
        return node;
      },
      100,
    );
  }
  fill(count, `${number(selected.size)} selected`);
  return [
    html("h1", "Code many at once"),
    html("p.note", "Search, select the answers that make the same point, and give them its code."),
    html(
      "datalist",
      { id: "code-names" },
      codeNames().map((each) => option(each)),
    ),
    html(
      "div.bulk",
      html(
        "div.row",
        count,
        action("Select all found", () => select(found, true)),
        action("Clear", () => select([...selected], false)),
      ),
      html(
        "div.row",
        name,
        button("button.primary", "Give only this code", () => apply((_, code) => [code])),
        button("button.plain", "Add it to their codes", () =>
          apply((text, code) => [...shownCodes(text), code]),
        ),
        button("button.plain", "Take it away", () =>
          apply((text, code) => shownCodes(text).filter((each) => each !== code)),
        ),
        button("button.plain", "No code", () => apply(() => [], false)),
      ),
    ),
    textBrowser(
      allTexts.filter((text) => statusOf(text) !== "empty"),
      undefined,
      list,
    ),
  ];
}
