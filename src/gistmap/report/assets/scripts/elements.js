// Build elements and format numbers. Strings always become text nodes, never markup.

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => document.querySelectorAll(selector);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function withContent(node, selector, children) {
  node.classList.add(...selector.split(".").slice(1));
  const hasOptions = children[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasOptions ? children.shift() : {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    // The content policy forbids the style attribute, but not the style object.
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** html("p.note", {options}, ...children). The options may be left out. */
function html(selector, ...children) {
  return withContent(document.createElement(selector.split(".")[0]), selector, children);
}

function svg(selector, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", selector.split(".")[0]);
  return withContent(node, selector, children);
}

function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

/** A user's words. They may run right to left, and their language picks the font and the voice. */
const theirWords = { dir: "auto" };
const written = (selector, ...children) => html(selector, theirWords, ...children);

const number = (value) => value.toLocaleString("en");
const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
/** A column's name within a sentence. A survey's are whole questions. */
const columnName = (name) => (name.length > 24 ? `“${name}”` : name);
const shortName = (name) =>
  name.length > 24 ? `${[...name].slice(0, 22).join("").trim()}…` : name;
const along = (fraction) => `${(100 * fraction).toFixed(2)}%`;
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

const sum = (values) => values.reduce((total, value) => total + value, 0);

function percent(fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  if (fraction >= 0.995 && fraction < 1) return ">99%";
  return `${(100 * fraction).toFixed(fraction > 0 && fraction < 0.0995 ? 1 : 0)}%`;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The five items that occur most, each with its occurrences. */
const commonest = (items) =>
  [...grouped(items.filter(Boolean), (item) => item)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, 5);

/** Draw the first items into `list`, and return it with a button that draws more. */
function paged(list, items, first, draw, step = 200) {
  const more = html("button.more", {
    onclick() {
      const next = list.shown;
      list.show(next + step);
      list.children[next].querySelector("a, summary, button")?.focus({ preventScroll: true });
    },
  });
  list.classList.add("paged");
  list.show = (count) => {
    while (list.children.length > count) list.lastChild.remove();
    list.append(...items.slice(list.children.length, count).map((item) => draw(item)));
    list.shown = list.children.length;
    const left = items.length - list.shown;
    more.hidden = left <= 0;
    fill(more, html("span.hint", "Show ", left > step && `${step} of `), `${number(left)} more`);
  };
  // A button that hides two rows takes as much room as they do.
  list.show(items.length <= first + 2 ? items.length : first);
  return [list, more];
}

/** The history throws where the page is sandboxed, and the page works without it. */
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const BADGES = {
  candidate: "Candidate",
  confirmed: "Confirmed",
  closed: "Closed",
  dismissed: "Dismissed",
  unanswered: "Unanswered",
  answered: "Answered",
  strong: "Strong match",
  weak: "Weak match",
  none: "No match",
  rising: "▲ Rising",
  falling: "▼ Falling",
  new: "New",
  grew: "▲ Grew",
  shrank: "▼ Shrank",
  unsure: "Unsure of topic",
  empty: "Empty",
  "non-answer": "Non-answer",
  excluded: "Excluded",
  repeated: "Repeated text",
};

const badge = (word) => word in BADGES && html(`span.badge.${word}`, BADGES[word]);
const facts = (...items) =>
  html(
    "p.facts",
    present(items).map((item) => (typeof item === "string" ? html("span", item) : item)),
  );
const chips = (words) =>
  html(
    "ul.chips",
    words.map((word) => written("li", word)),
  );
const quotes = (lines) =>
  html(
    "ul.quotes",
    lines.map((line) => written("li", line)),
  );
const part = (title, content) => content && html("div.part", html("h3", title), content);
const action = (label, onclick) => html("button.link", { type: "button", onclick }, label);
const legendKey = (tone, label) => html("span", html(`i.key.${tone}`), label);
