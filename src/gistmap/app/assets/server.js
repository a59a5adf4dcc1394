// Talking to gistmap. Nothing is called saved until gistmap has said so.

const ADDRESS = new URLSearchParams(location.search);
const GONE =
  "gistmap isn't running, so nothing more can be saved. Start it again with “gistmap open”.";
const RESTARTED =
  "gistmap was restarted, so this tab can't save. Open the address that it printed.";

/** Why gistmap can't be reached, why the last decision wasn't saved, and why no results came. */
const link = { gone: "", failure: "", trouble: "", saving: 0 };

function urlOf(path, query = {}) {
  const own = ["token", "project"].map((name) => [name, ADDRESS.get(name) ?? ""]);
  return `${path}?${new URLSearchParams({ ...Object.fromEntries(own), ...query })}`;
}

/** A request, which is a POST if it has a body. A refusal throws gistmap's own words. */
async function request(route, query, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(
    urlOf(`/api/${route}`, query),
    body && { method: "POST", body: sent },
  ).catch(() => null);
  const gone = !response ? GONE : response.status === 403 ? RESTARTED : "";
  if (gone !== link.gone) {
    link.gone = gone;
    announce("link");
  }
  if (!response?.ok) throw new Error(gone || (await response.text()));
  return response;
}

const ask = async (...asked) => (await request(...asked)).json();

let lastSave = Promise.resolve();
/** This tab's decisions that U can take back, each with its batch and what else to do then. */
const undoable = [];

/** Send a decision after those before it. The promise gives its batch, or null if it wasn't saved. */
function send(route, body) {
  link.saving++;
  announce("link");
  lastSave = lastSave.then(async () => {
    let batch = null;
    try {
      ({ batch } = await ask(route, {}, await body));
      link.failure = "";
    } catch (error) {
      link.failure = error.message;
    }
    link.saving--;
    announce("link");
    announce("saved");
    return batch;
  });
  return lastSave;
}

function save(route, body, onUndo) {
  const step = { batch: send(route, { question: data.question, ...body }), onUndo };
  undoable.push(step);
  step.batch.then((batch) => {
    if (batch === null && undoable.includes(step)) undoable.splice(undoable.indexOf(step), 1);
  });
  return step.batch;
}

async function undoLast() {
  const step = !link.gone && undoable.pop();
  if (!step) return;
  const body = step.batch.then((batch) => ({ batches: present([batch]) }));
  step.onUndo?.();
  await send("undo", body);
}

/** An element that gistmap's answer fills. The answer is kept, so that a redraw doesn't flicker. */
const answers = new Map();
function fetched(route, query, draw) {
  const node = html("div.fetched");
  const key = urlOf(route, query);
  if (answers.has(key)) return fill(node, draw(answers.get(key)));
  ask(route, query).then(
    (answer) => fill(node, draw(answers.set(key, answer).get(key))),
    (error) => fill(node, html("p.error", error.message)),
  );
  return fill(node, html("small", "Loading…"));
}

function download(name, file) {
  const address = URL.createObjectURL(file);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

addEventListener("beforeunload", (event) => link.saving > 0 && event.preventDefault());
