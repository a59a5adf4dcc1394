// Opening and closing the sheet, and its place in the browser's history.

const sheet = find("#sheet");
/** The sheets that the reader followed to get to the open one, each with the way back to its place. */
let trail = [];
// In a notebook the page is in a frame, whose history and address are the notebook's.
const isFramed = window !== top;
let isClosing = false;

/** Each sheet is an entry of the history, so that Back leaves it and its address can be sent. */
function recordSheet() {
  if (isFramed || isClosing) return;
  const depth = trail.length;
  const method = history.state?.depth === depth ? "replaceState" : "pushState";
  ifAllowed(() => history[method]({ depth }, "", trail.at(-1).address));
}

function goBack() {
  if (history.state?.depth > 1) return history.back();
  trail.pop();
  drawSheet();
}

/** A button to the previous or next item. The focus stays on it, so that it can be pressed again. */
function stepButton(label, sign, other) {
  function onclick() {
    replaceSheet(other.address);
    sheet.querySelector(`[aria-label=${label}]`).focus();
  }
  return html(
    "button",
    { "aria-label": label, title: label, onclick, disabled: !other && "" },
    sign,
  );
}

const sheetBar = ({ kicker, neighbours }) =>
  html(
    "div.sheet-bar",
    trail.length > 1 && action("← Back", goBack),
    html("small", kicker),
    html(
      "div.switch",
      neighbours && [
        stepButton("Previous", "‹", neighbours[0]),
        stepButton("Next", "›", neighbours[1]),
      ],
      html(
        "button",
        { "aria-label": "Close", title: "Close (Esc)", onclick: () => sheet.close() },
        "×",
      ),
    ),
  );

/** Draw the trail's last sheet, at the place where the reader left it. */
function drawSheet() {
  const { address, returnToPlace } = trail.at(-1);
  const shown = sheetAt(address);
  const heading = written("h2", shown.heading);
  Object.assign(heading, { id: "sheet-title", tabIndex: -1 });
  fill(sheet, html("div.sheet-body", sheetBar(shown), heading, shown.body));
  if (!sheet.open) sheet.showModal();
  heading.focus();
  sheet.scrollTop = 0;
  returnToPlace?.();
}

function noteSheet() {
  if (sheet.open && trail.length) trail.at(-1).returnToPlace = notePlace(sheet);
}

const namesSheet = (address) => /^#(\d+\/)?(theme|topic|gap|document|text)-/.test(address);

function openSheet(address) {
  if (!namesSheet(address)) return;
  if (!sheet.open) trail = [];
  if (trail.at(-1)?.address === address) return;
  noteSheet();
  trail.push({ address });
  announce("sheet", address);
  drawSheet();
  recordSheet();
}

function replaceSheet(address) {
  trail.pop();
  openSheet(address);
}

/** Show the sheet that the browser's address names, after a load, a typed address or Back. */
function followAddress() {
  const address = location.hash;
  const depth = history.state?.depth;
  if (!namesSheet(address)) return sheet.close();
  if (!depth) {
    // Someone who was sent a sheet's address goes back to the page, and only then leaves it.
    ifAllowed(() => history.replaceState(null, "", location.href.split("#")[0]));
    trail = [];
    return openSheet(address);
  }
  // A reload forgets the sheets before this one, but each gets its address on the way back.
  trail = Array.from({ length: depth }, (_, at) => trail[at] ?? { address });
  if (trail.at(-1).address !== address) trail[depth - 1] = { address };
  announce("sheet", address);
  drawSheet();
}

addEventListener("popstate", () => {
  if (!isClosing) return data && followAddress();
  isClosing = false;
  // Another sheet may have been opened while the browser went back.
  if (sheet.open) recordSheet();
});
sheet.addEventListener("close", () => {
  if (sheet.open) return;
  // A redraw replaces the link that opened the sheet, so the browser can't return the focus to it.
  if (document.activeElement === document.body) findOpener?.()?.focus({ preventScroll: true });
  if (isClosing || !history.state?.depth) return;
  isClosing = true;
  history.go(-history.state.depth);
});

let findOpener;
// Links open the sheet without moving the page. In a new tab, the same address opens it on load.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const address = link?.getAttribute("href");
  if (!address?.startsWith("#") || event.defaultPrevented) return;
  if (!isFramed && (event.ctrlKey || event.metaKey)) return;
  if (namesSheet(address)) {
    event.preventDefault();
    if (!sheet.open) findOpener = finderOf(link, document.body);
    openSheet(address);
  } else if (isFramed) {
    event.preventDefault();
    find(address).scrollIntoView();
  }
});
// The sheet's body fills it, so a press on the sheet itself is one on the backdrop.
sheet.addEventListener("mousedown", (event) => event.target === sheet && sheet.close());
