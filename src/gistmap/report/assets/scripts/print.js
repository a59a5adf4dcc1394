// Paper has no buttons, so it gets what they would unfold, and the open sheet.

const PRINTED_ROWS = [
  ["#gaps, #fixes, #ranking, #nets, #rating, #agreement, #changes, #documents, #themes", Infinity],
  ["#texts .narrowed, #sheet[open]", 200],
];
/** How to put the page back as it was, while it is being printed. */
let afterPrinting = [];

function unfoldForPrint() {
  if (!find("#printed-sheet")) return;
  foldAfterPrint();
  afterPrinting = [() => fill(find("#printed-sheet"))];
  for (const [places, count] of PRINTED_ROWS) {
    for (const list of findAll(`:is(${places}) .paged`)) {
      const { shown } = list;
      list.show(Math.max(shown, count));
      afterPrinting.push(() => list.show(shown));
    }
  }
  for (const details of findAll(":is(#gaps, #themes) details:not([open])")) {
    details.open = true;
    afterPrinting.push(() => (details.open = false));
  }
  // A dialog can't run over several pages, so a copy of it stands in the page.
  if (sheet.open) fill(find("#printed-sheet"), sheet.firstChild.cloneNode(true));
}

function foldAfterPrint() {
  afterPrinting.splice(0).forEach((undo) => undo());
}

let isPrinting = false;
addEventListener("beforeprint", () => {
  isPrinting = true;
  unfoldForPrint();
});
addEventListener("afterprint", () => {
  isPrinting = false;
  foldAfterPrint();
});
// A preview may only change the media. While printing, Chromium changes it back and forth.
matchMedia("print").addEventListener("change", (media) => {
  if (!isPrinting) (media.matches ? unfoldForPrint : foldAfterPrint)();
});
