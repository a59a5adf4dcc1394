// Opening and closing the sheet, and its place in the browser's history.

const sheet = find("#sheet");
/** The addresses that the reader followed to get to the open sheet. */
const trail = [];
// In a notebook the page is in a frame, whose history and address are the notebook's.
const isFramed = window !== top;
let isGoingBack = false;

/** An open sheet is one entry of the history, so that Back closes it and its address can be sent. */
function recordSheet() {
  if (isFramed || isGoingBack) return;
  const method = history.state?.isSheet ? "replaceState" : "pushState";
  ifAllowed(() => history[method]({ isSheet: true }, "", trail.at(-1)));
}

/** A button to the previous or next item. The focus stays on it, so that it can be pressed again. */
function stepButton(label, sign, other) {
  function onclick() {
    trail.pop();
    openSheet(other.address);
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
    trail.length > 1 && action("← Back", () => openSheet(trail.splice(-2)[0])),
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

/** Open the sheet for an address, and say whether there is one. */
function openSheet(address) {
  const shown = sheetAt(address);
  if (!shown) return false;
  if (!sheet.open) trail.length = 0;
  if (trail.at(-1) !== address) trail.push(address);
  const heading = written("h2", shown.heading);
  Object.assign(heading, { id: "sheet-title", tabIndex: -1 });
  fill(sheet, html("div.sheet-body", sheetBar(shown), heading, shown.body));
  if (!sheet.open) sheet.showModal();
  heading.focus();
  sheet.scrollTop = 0;
  recordSheet();
  return true;
}

const namesSheet = (address) => itemByAddress.has(address) || /^#text-\d+$/.test(address);

/** Someone who was sent a sheet's address goes back to the report, and only then leaves it. */
function openAddressOnLoad() {
  const address = location.hash;
  if (!namesSheet(address)) return;
  if (!history.state?.isSheet)
    ifAllowed(() => history.replaceState(null, "", location.href.split("#")[0]));
  openSheet(address);
}

addEventListener("popstate", () => {
  if (isGoingBack) {
    isGoingBack = false;
    // Another sheet may have been opened while the browser went back.
    if (sheet.open) recordSheet();
  } else if (namesSheet(location.hash)) {
    ifAllowed(() => history.replaceState({ isSheet: true }, ""));
    openSheet(location.hash);
  } else sheet.close();
});
sheet.addEventListener("close", () => {
  if (sheet.open || isGoingBack || !history.state?.isSheet) return;
  isGoingBack = true;
  history.back();
});

// Links open the sheet without moving the page. In a new tab, the same address opens it on load.
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#") || event.defaultPrevented) return;
  if (!isFramed && (event.ctrlKey || event.metaKey)) return;
  if (openSheet(address)) event.preventDefault();
  else if (isFramed) {
    event.preventDefault();
    find(address).scrollIntoView();
  }
});
// The sheet's body fills it, so a press on the sheet itself is one on the backdrop.
sheet.addEventListener("mousedown", (event) => event.target === sheet && sheet.close());
