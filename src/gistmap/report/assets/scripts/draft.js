// The reader's changes. The page only collects them; `gistmap edit` and `gistmap teach` apply them.

const BLANK_DRAFT = { edits: {}, codes: {} };
// Every local file shares one store, so the key stands for this page's data.
const DRAFT_KEY = `gistmap ${document.body.dataset.fingerprint}`;

/**
 * `edits` maps a topic's id to {name, excluded}, or to {into: another id}. `codes` maps a text to
 * its topics' ids and the names of new ones.
 */
let draft = ifAllowed(() => JSON.parse(localStorage.getItem(DRAFT_KEY))) ?? BLANK_DRAFT;
const earlierDrafts = [];
let isDraftSafe = true;

const editedTopics = () => data.topics.filter((topic) => draft.edits[topic.topic]);
const checkedTexts = () =>
  Object.keys(draft.codes)
    .map(Number)
    .filter((text) => draft.codes[text].length);
const hasEdits = () => editedTopics().length + checkedTexts().length > 0;

function setDraft(next) {
  draft = next;
  const isStored = ifAllowed(() => {
    if (hasEdits()) localStorage.setItem(DRAFT_KEY, JSON.stringify(draft));
    else localStorage.removeItem(DRAFT_KEY);
    return true;
  });
  isDraftSafe = isStored || !hasEdits();
  announce("edited");
}

/** One step that can be undone. `edit` changes the draft in place. */
function changeDraft(edit) {
  earlierDrafts.push(draft);
  draft = structuredClone(draft);
  edit();
  setDraft(draft);
}

const undoChange = () => setDraft(earlierDrafts.pop());
const discardDraft = () => changeDraft(() => (draft = structuredClone(BLANK_DRAFT)));

/** An element that `draw` fills now, and again after each change. */
function live(selector, draw) {
  const node = html(`${selector}.live`, { onrefresh: () => fill(node, draw()) });
  return fill(node, draw());
}

listen("edited", () =>
  findAll(".live").forEach((node) => node.dispatchEvent(new Event("refresh"))),
);
addEventListener("beforeunload", (event) => isDraftSafe || event.preventDefault());
