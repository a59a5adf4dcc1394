// What the words in a search box find.

// Search ignores case and the accents of Latin letters. Marks in other scripts are vowels.
const folded = (words) =>
  words
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/ς/g, "σ")
    .replace(/’/g, "'");

// These are made at the first search, so that the page opens sooner.
let foldedTexts, foldedIds, formsOfWord;

function prepareSearch() {
  foldedTexts = texts.text.map(folded);
  foldedIds = texts.id?.map(folded);
  formsOfWord = new Map();
  for (const forms of data.forms.map((line) => folded(line).split(" "))) {
    for (const form of forms) formsOfWord.set(form, forms);
  }
}

const literal = (words) => words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
// Looking behind only after the letters have matched is many times quicker.
const wholeWord = (word) => `${literal(word)}(?<![\\p{L}\\p{N}]${literal(word)})(?![\\p{L}\\p{N}])`;

/** A word's other forms. For one that no text holds, such as "helmets", try it without an ending. */
function formsOf(word) {
  if (formsOfWord.has(word)) return formsOfWord.get(word);
  if (!/^\p{L}+$/u.test(word) || foldedTexts.some((text) => text.includes(word))) return [];
  const shorter = [1, 2, 3].map((cut) => word.slice(0, -cut)).filter((stem) => stem.length > 3);
  return shorter.flatMap((stem) => formsOfWord.get(stem) ?? stem);
}

/** A word is found within others, so that results come as it is typed, and in its other forms. */
function wordPattern(word) {
  const forms = formsOf(word).toSorted((a, b) => b.length - a.length);
  return [...forms.map(wholeWord), literal(word)].join("|");
}

const phrasePattern = (phrase) => phrase.trim().split(/\s+/).map(literal).join("[\\s\\p{Pd}]+");

/** Finds the texts that hold every word and every "quoted phrase", and those with it as an id. */
class Query {
  constructor(typed) {
    this.typed = folded(typed).trim();
    this.isBlank = !this.typed;
    if (!this.isBlank && !foldedTexts) prepareSearch();
    this.patterns = [...this.typed.matchAll(/["“„«]([^"“”»]*)["“”»]?|\S+/g)]
      .map(([word, phrase]) => (phrase === undefined ? wordPattern(word) : phrasePattern(phrase)))
      .filter(Boolean)
      .map((pattern) => new RegExp(pattern, "gu"));
  }

  find(among) {
    if (this.isBlank) return among;
    // "1001" and "#1001" find the id "T-1001", but not "21001".
    const id = new RegExp(wholeWord(this.typed.replace(/^#(?=.)/, "")), "u");
    const byId = foldedIds ? among.filter((text) => id.test(foldedIds[text])) : [];
    const byWords = among.filter((text) =>
      this.patterns.every((pattern) => foldedTexts[text].search(pattern) >= 0),
    );
    return [...new Set([...byId, ...byWords])];
  }

  /** Where the words stand in a text, as spans of its own code points. */
  spansIn(text) {
    if (this.isBlank) return [];
    const pieces = Array.from(texts.text[text], folded);
    const origins = pieces.flatMap((piece, at) => Array(piece.length).fill(at));
    return this.patterns
      .flatMap((pattern) => [...pieces.join("").matchAll(pattern)])
      .map(({ 0: hit, index }) => [origins[index], origins[index + hit.length - 1] + 1])
      .sort((a, b) => a[0] - b[0]);
  }
}
