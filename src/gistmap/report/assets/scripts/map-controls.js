// The map's section, and moving the map by mouse, touch and keyboard.

function placeIn(map, event) {
  const box = map.canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function showTooltip(map, place) {
  const tooltip = map.frame.querySelector(".tooltip");
  const { island, text } = place ? map.at(...place) : {};
  tooltip.hidden = text === undefined && !island?.item;
  map.canvas.classList.toggle("on-island", !tooltip.hidden);
  if (tooltip.hidden) return;
  fill(
    tooltip,
    text !== undefined && written("p", texts.text[text]),
    island.item && named("small", island.item),
  );
  const [left, top] = place;
  const above = top > map.view.height / 2;
  tooltip.style.left = `${clamp(left - 30, 4, map.view.width - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${above ? top - tooltip.offsetHeight - 12 : top + 18}px`;
}

/** Dragging pans, two fingers zoom, and a press that stays put opens what is under it. */
function followPointers(map) {
  const { frame, canvas, view } = map;
  const pressed = new Map();
  let travelled = 0;
  // The frame listens, since a finger may land on a name as well as on the canvas.
  frame.addEventListener("pointerdown", (event) => {
    pressed.set(event.pointerId, placeIn(map, event));
    event.target.setPointerCapture(event.pointerId);
    travelled = 0;
  });
  frame.addEventListener("pointermove", (event) => {
    const now = placeIn(map, event);
    const before = pressed.get(event.pointerId);
    showTooltip(map, before || event.target !== canvas ? undefined : now);
    if (!before) return;
    const other = [...pressed.values()].find((place) => place !== before);
    const from = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (other) view.zoomBy(from(now, other) / (from(before, other) || 1), ...other);
    else view.pan(now[0] - before[0], now[1] - before[1]);
    travelled += from(now, before);
    pressed.set(event.pointerId, now);
    map.update();
  });
  for (const end of ["pointerup", "pointercancel"]) {
    frame.addEventListener(end, (event) => pressed.delete(event.pointerId));
  }
  frame.addEventListener("pointerleave", () => showTooltip(map));
  frame.addEventListener("click", (event) => {
    if (travelled >= 5) return event.preventDefault();
    if (event.target !== canvas) return;
    const { island, text } = map.at(...placeIn(map, event));
    openSheet(text === undefined ? island?.item?.address : addressOfText(text));
  });
}

function followWheelAndKeys(map) {
  const { canvas, view } = map;
  const zooms = {
    in: () => view.zoomBy(1.6),
    out: () => view.zoomBy(1 / 1.6),
    reset: () => view.reset(),
  };
  const keys = {
    "+": zooms.in,
    "=": zooms.in,
    "-": zooms.out,
    0: zooms.reset,
    ArrowLeft: () => view.pan(60, 0),
    ArrowRight: () => view.pan(-60, 0),
    ArrowUp: () => view.pan(0, 60),
    ArrowDown: () => view.pan(0, -60),
  };
  const perform = (event, move) => {
    event.preventDefault();
    move();
    showTooltip(map);
    map.update();
  };
  canvas.addEventListener("keydown", (event) => {
    if (keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey)
      perform(event, keys[event.key]);
  });
  // The wheel scrolls the page until the reader has chosen to zoom. A trackpad's pinch sets ctrlKey.
  map.frame.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey && view.zoom === 1) return;
      const factor = Math.exp(-clamp(event.deltaY, -40, 40) / 150);
      perform(event, () => view.zoomBy(factor, ...placeIn(map, event)));
    },
    { passive: false },
  );
  for (const button of findAll("[data-zoom]")) {
    button.addEventListener("click", (event) => perform(event, zooms[button.dataset.zoom]));
  }
}

/** The legend explains the coverage scale, or else which texts a search has lit. */
function showLegend({ mode, found }) {
  const clear = action("Show all", () => announce("clear-search"));
  const swatches = COVERAGE_COLOURS.map((background) => html("i", { style: { background } }));
  fill(
    find("#map-legend"),
    found
      ? html("span", `${countOf(found.size, "text")} found`, clear)
      : mode === "coverage" && html("span", "Unanswered", html("span.scale", swatches), "Answered"),
  );
}

function mapSection() {
  const colours = [
    isGaps && ["coverage", "Answers"],
    ["island", capital(data.unit)],
    isThemed() && ["theme", "Theme"],
  ].filter(Boolean);
  const zooms = [
    ["in", "Zoom in", "+"],
    ["out", "Zoom out", "−"],
    ["reset", "Show the whole map", "↺"],
  ];
  const buttons = (label, each) => html("div.switch", { role: "group", "aria-label": label }, each);
  const bar = html(
    "div.map-bar",
    html("div.legend", { id: "map-legend" }),
    colours.length > 1 &&
      buttons(
        "Colour the map by",
        colours.map(([mode, label]) => html("button", { "data-colour": mode }, label)),
      ),
    buttons(
      "Zoom",
      zooms.map(([zoom, title, sign]) =>
        html("button", { "data-zoom": zoom, "aria-label": title, title }, sign),
      ),
    ),
  );
  const view = html(
    "div.map-view",
    html("canvas", {
      tabindex: 0,
      role: "img",
      "aria-label":
        "Map of the texts. Arrow keys move it, plus and minus zoom, and 0 resets it. " +
        "The chart lists the same results.",
    }),
    html("div.map-labels", { "aria-hidden": true }),
    html("div.tooltip", { hidden: "" }),
  );
  return section(
    "map",
    "Map of the texts",
    false,
    [
      `A dot is a text, and an island ${hasTopics ? `a ${data.unit}` : "its best document"}.`,
      "Similar islands tend to lie close.",
      data.map.isSample &&
        bold(
          `The map shows a sample of ${number(data.map.x.length)} of the ${number(data.total)} texts.`,
        ),
    ],
    html("div.map-frame", bar, view),
  );
}

/** The map as it was last drawn, whose zoom and colours a redraw keeps. */
let lastMap;

function startMap() {
  const map = new TextMap(find(".map-view"));
  followPointers(map);
  followWheelAndKeys(map);
  const switches = findAll("[data-colour]");
  function change(state) {
    map.update(state);
    showLegend(map);
    for (const button of switches)
      button.setAttribute("aria-pressed", button.dataset.colour === map.mode);
  }
  for (const button of switches) {
    button.addEventListener("click", () => change({ mode: button.dataset.colour }));
  }
  listen("found", (found) => change({ found: found ? new Set(found) : null }));
  // Many topics in eight colours are confetti, while themes of a fair size form regions.
  const themes = [...grouped(data.topics, (topic) => topic.theme).values()];
  const byTheme =
    find("[data-colour=theme]") &&
    (data.themes.length > 0 ||
      (data.topics.length > 40 &&
        themes.every((topics) => topics.length < data.topics.length / 3)));
  const chosen = lastMap && find(`[data-colour=${lastMap.mode}]`) && lastMap.mode;
  change({ mode: chosen || (isGaps ? "coverage" : byTheme ? "theme" : "island") });
  const { zoom = 1, x, y } = lastMap?.view ?? {};
  if (zoom > 1) Object.assign(map.view, { zoom, x, y });
  lastMap = map;
  map.resize();
  matchMedia("print").addEventListener("change", () => map.resize(), { signal: drawing.signal });
}
