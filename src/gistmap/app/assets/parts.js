// Controls that several views share.

/** Unlike `listen`, this outlasts a redraw. */
const always = (name, react) => document.addEventListener(name, (event) => react(event.detail));

const button = (selector, label, onclick, options) =>
  html(selector, { type: "button", onclick, ...options }, label);

/** A button that a key presses too. */
const keyed = (selector, key, label, onclick, options) =>
  button(
    selector,
    [
      html("kbd", { "aria-hidden": true }, { ArrowLeft: "←", Enter: "↵" }[key] ?? key),
      html("span", label),
    ],
    onclick,
    {
      "aria-keyshortcuts": key,
      "data-key": `key ${key}`,
      ...options,
    },
  );

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || sheet.open)
    return;
  if (target.matches("select, textarea, input:not([type=checkbox], [type=radio])")) return;
  if (key === "Enter" && target.matches("a, button, summary")) return;
  const pressed = [...findAll("[aria-keyshortcuts]")].find(
    (node) =>
      node.getAttribute("aria-keyshortcuts").toLowerCase() === key.toLowerCase() &&
      node.checkVisibility(),
  );
  if (!pressed) return;
  event.preventDefault();
  // A key that is held down would judge texts that nobody has read.
  if (!event.repeat) pressed.click();
});

const option = (value, label = value, chosen) =>
  html("option", { value, selected: value === chosen && "" }, label);

/** A labelled control with a button. `submit` gets the control's value. */
function field(label, control, verb, submit) {
  function onsubmit(event) {
    event.preventDefault();
    if (control.value.trim() || !control.required) submit(control.value.trim());
  }
  return html(
    "form.field",
    { onsubmit, "data-key": label },
    html("label", label, control),
    html("button.plain", verb),
  );
}

const textBox = (value, options) =>
  html("input", { dir: "auto", autocomplete: "off", value, ...options });

const choice = (prompt, items, idField) =>
  html(
    "select",
    { required: "" },
    option("", prompt),
    items.map((item) => option(item[idField], item.name)),
  );

const pairs = (entries) =>
  html(
    "dl.pairs",
    entries.map(([name, value]) => [written("dt", name), written("dd", value)]),
  );

const notices = (said) =>
  html(
    "ul.notices",
    said.map(([level, message]) => html(`li.${level}`, message)),
  );

/** All that the file says of a row: the later messages of its thread, and its columns. */
const wholeRow = (key) =>
  fetched("row", { key }, ({ columns, later }) => [
    later.map(({ is_staff: isStaff, text }) =>
      html(
        isStaff ? "div.message.staff" : "div.message",
        html("small", isStaff ? "Staff" : "Customer"),
        written("p", text),
      ),
    ),
    pairs(columns),
  ]);

const wholeArticle = (docId) => fetched("document", { id: docId }, ({ text }) => articleText(text));

/** A fold whose content is made when it is first opened. */
function fold(summary, make, options) {
  const body = html("div");
  const ontoggle = ({ target }) => target.open && !body.firstChild && fill(body, make());
  return html("details.aside", { ontoggle }, html("summary", { ...options }, summary), body);
}
