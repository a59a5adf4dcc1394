// The texts to read, one at a time. The page holds the queue, so the next one shows at once.

const work = {
  /** gistmap's latest choice of texts, in order. */
  queue: [],
  /** The text on the screen, which stays there whatever gistmap sends meanwhile. */
  item: undefined,
  /** The texts before it, and those to show before any of the queue. */
  before: [],
  ahead: [],
  /** Keys to pass over. The value says whether the queue has had time to learn of the decision. */
  done: new Map(),
  /** A random text comes next once this reaches 1. */
  randomDue: 0,
};

/**
 * A new queue comes after each decision, so taking its first text would never reach the random
 * ones. They are taken in their own order, and as often as they occur in the queue.
 */
function takeFromQueue() {
  const open = work.queue.filter(({ key }) => !work.done.has(key));
  if (!open.length) return undefined;
  work.randomDue += open.filter((item) => item.is_random).length / open.length;
  const next = open.find((item) => item.is_random === work.randomDue >= 1) ?? open[0];
  if (next.is_random) work.randomDue -= 1;
  return next;
}

function nextItem() {
  if (work.item) work.before.push(work.item);
  work.item = work.ahead.shift() ?? takeFromQueue();
  drawItem(true);
}

/** Show a text out of turn. The one on the screen comes next. */
function showItem(item) {
  const isOther = (other) => other && other.key !== item.key;
  work.ahead = [work.item, ...work.ahead].filter(isOther);
  work.before = work.before.filter(isOther);
  work.item = item;
  drawItem(true);
}

function skipItem() {
  work.done.set(work.item.key, false);
  nextItem();
}

/** Save what the reader said of the text on the screen, and go on unless it `stays`. */
async function decide(said, stays) {
  if (link.gone) return;
  const { item } = work;
  const earlier = item.said;
  function takeBack() {
    Object.assign(item, { said: earlier, draft: undefined });
    work.done.delete(item.key);
    showItem(item);
  }
  item.said = { ...earlier, ...said };
  work.done.set(item.key, false);
  const saved = save("decide", { rows: [{ key: item.key, ...said }] }, takeBack);
  if (stays) drawItem();
  else nextItem();
  if ((await saved) === null) takeBack();
  else if (work.done.has(item.key)) work.done.set(item.key, true);
}

/** Call before asking for a new queue. It gives the function that takes the queue in. */
function expectQueue() {
  const known = [...work.done].filter(([, isSaved]) => isSaved);
  return (queue) => {
    work.queue = queue;
    // Another tab may undo these, and then they are due again.
    for (const [key] of known) if (work.done.get(key)) work.done.delete(key);
    if (!work.item) nextItem();
  };
}

const moves = (skip) =>
  html(
    "div.moves",
    keyed(
      "button.quiet",
      "ArrowLeft",
      "Previous",
      () => work.before.length && showItem(work.before.at(-1)),
    ),
    skip && keyed("button.quiet", "S", "Skip", skip),
    keyed("button.quiet", "U", "Undo", undoLast),
  );

const itemFacts = ({ id, facts: said }) =>
  facts(
    `#${id}`,
    said
      .filter(([, value]) => value)
      .map(([name, value]) =>
        html("span", { title: name }, theirs(shortName(name)), ": ", theirs(value)),
      ),
  );

/** Draw the text on the screen. For a new one, only the focus is kept. */
function drawItem(isNew) {
  const root = find("#item");
  const { item } = work;
  const content = item
    ? (isGaps ? checkCard : codeCard)(item)
    : [
        html(
          "p.empty-note",
          isSyncing || link.saving ? "Choosing more texts…" : "There is nothing more to read.",
        ),
        moves(),
      ];
  if (!isNew) return refill(root, content);
  const active = document.activeElement;
  const findFocus = root.contains(active) && active.matches("button") && finderOf(active, root);
  const hadFocus = root.contains(active) || active === document.body;
  fill(root, content);
  fill(find("#spoken"), item?.text);
  if (!root.checkVisibility() || sheet.open) return;
  if (hadFocus) ((findFocus && findFocus()) || root).focus({ preventScroll: true });
  if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
}
