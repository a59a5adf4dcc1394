// What some words find in a text: a search's, or a match's evidence.

// Search ignores case and the accents of Latin letters. Marks in other scripts are vowels.
const folded = (words) =>
  words
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/ς/g, "σ")
    .replace(/’/g, "'");

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;
const foldedTexts = derived(() => texts.text.map(folded));
const foldedIds = derived(() => texts.id?.map((id) => folded(id ?? "")) ?? []);

/**
 * The page has no stemmer. It has the analysis's stems with their words, and these show which
 * endings the stemmer takes off.
 */
const stems = derived(() => {
  const [ofWord, ofRoot] = [new Map(), new Map()];
  const endings = new Set(data.language === "en" ? ["", "s", "es", "ed", "ing"] : [""]);
  for (const line of data.stems) {
    const [stem, ...forms] = folded(line).split(" ");
    // A stemmer may respell the end: "battery" has the stem "batteri".
    const roots = [stem, ...(stem.length > 4 && stem.endsWith("i") ? [stem.slice(0, -1)] : [])];
    for (const root of roots) ofRoot.set(root, forms);
    for (const form of forms) {
      ofWord.set(form, forms);
      for (const root of roots) if (form.startsWith(root)) endings.add(form.slice(root.length));
    }
  }
  return { ofWord, ofRoot, endings };
});

/** The forms of a word that no text holds: "charging" is the stem of "charged", and an ending. */
function formsByEnding(word) {
  const { ofRoot, endings } = stems();
  for (let cut = word.length; cut > 2; cut--) {
    const [root, ending] = [word.slice(0, cut), word.slice(cut)];
    // A few texts show few endings, so beyond English any short one after a long root will do.
    const isEnding =
      endings.has(ending) || (data.language !== "en" && cut > 3 && ending.length < 4);
    // "riding" drops the last letter of "ride", and "stopped" doubles that of "stop".
    const undoubled = root.at(-1) === root.at(-2) ? root.slice(0, -1) : root;
    const forms = ofRoot.get(root) ?? ofRoot.get(undoubled) ?? (ending && ofRoot.get(`${root}e`));
    if (isEnding && forms) return forms;
  }
  return [];
}

const literal = (words) => words.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
// Looking behind only after the letters have matched is many times quicker.
const wordStart = (pattern) => `${pattern}(?<![\\p{L}\\p{N}]${pattern})`;
const wholeWord = (pattern) => `${wordStart(pattern)}(?![\\p{L}\\p{N}])`;
const anyOf = (forms) => forms.map((form) => wholeWord(literal(form)));

/** A word is found in all its forms. One that is still being typed finds those that it starts. */
function wordPattern(typed) {
  const word = typed.replace(/^[\p{Ps}\p{Pi}'¿¡]+|[\p{Pe}\p{Pf}'.,;:!?。、？！]+$/gu, "") || typed;
  const known = stems().ofWord.get(word);
  const forms = anyOf(known ?? formsByEnding(word));
  // Other languages than English write compounds as one word.
  const isPart = UNSPACED.test(word) || (data.language !== "en" && word.length > 3);
  if (isPart || !/^[\p{L}\p{N}]/u.test(word)) return [...forms, literal(word)].join("|");
  return [...forms, ...(known ? [] : [wordStart(literal(word))])].join("|");
}

function phrasePattern(phrase) {
  const pattern = phrase.trim().split(/\s+/).map(literal).join("[\\s\\p{Pd}]+");
  return !pattern || UNSPACED.test(phrase) ? pattern : wholeWord(pattern);
}

/** Where the patterns stand in a text, as spans of its own code points. */
function spansOf(patterns, words) {
  if (!patterns.length) return [];
  const pieces = Array.from(words, folded);
  const origins = pieces.flatMap((piece, at) => Array(piece.length).fill(at));
  const plain = pieces.join("");
  return patterns
    .flatMap((pattern) => [...plain.matchAll(pattern)])
    .map(({ 0: hit, index }) => [origins[index], origins[index + hit.length - 1] + 1])
    .sort((a, b) => a[0] - b[0]);
}

/** Where the words of some phrases stand in a text, in any form. Stop words have no stem. */
function evidenceSpans(phrases, words) {
  const wanted = new Set(folded(phrases.join(" ")).match(/[\p{L}\p{M}\p{N}]+/gu));
  const patterns = [...wanted].flatMap((word) =>
    UNSPACED.test(word) ? word : anyOf(stems().ofWord.get(word) ?? []),
  );
  return spansOf(patterns.length ? [new RegExp(patterns.join("|"), "gu")] : [], words);
}

/** Finds the texts that hold every word and every "quoted phrase", and those with it as an id. */
class Query {
  constructor(typed) {
    this.typed = folded(typed).trim();
    this.isBlank = !this.typed;
    this.patterns = [...this.typed.matchAll(/["“„«]([^"“”»]*)["“”»]?|\S+/g)]
      .map(([word, phrase]) => (phrase === undefined ? wordPattern(word) : phrasePattern(phrase)))
      .filter(Boolean)
      .map((pattern) => new RegExp(pattern, "gu"));
  }

  find(among) {
    if (this.isBlank) return among;
    // "1001" and "#1001" find the id "T-1001", but not "21001".
    const id = new RegExp(wholeWord(literal(this.typed.replace(/^#(?=.)/, ""))), "u");
    const [ids, words] = [foldedIds(), foldedTexts()];
    const byId = texts.id ? among.filter((text) => id.test(ids[text])) : [];
    const byWords = among.filter((text) =>
      this.patterns.every((pattern) => words[text].search(pattern) >= 0),
    );
    return [...new Set([...byId, ...byWords])];
  }
}
