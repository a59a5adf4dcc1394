// Moving the map by mouse, touch and keyboard.

function placeIn(map, event) {
  const box = map.canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function showTooltip(map, place) {
  const tooltip = map.frame.querySelector(".tooltip");
  const text = place && map.textAt(...place);
  tooltip.hidden = text === undefined;
  map.canvas.classList.toggle("on-dot", !tooltip.hidden);
  if (tooltip.hidden) return;
  fill(tooltip, written("p", texts.text[text]), written("small", topicById.get(texts.topic?.[text])?.name));
  const [left, top] = place;
  const above = top > map.view.height / 2;
  tooltip.style.left = `${Math.max(4, Math.min(left - 30, map.view.width - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${above ? top - tooltip.offsetHeight - 12 : top + 18}px`;
}

/** Dragging pans, two fingers zoom, and a press that stays put opens the text under it. */
function followPointers(map) {
  const { canvas, view } = map;
  const pressed = new Map();
  let travelled = 0;
  canvas.addEventListener("pointerdown", (event) => {
    pressed.set(event.pointerId, placeIn(map, event));
    canvas.setPointerCapture(event.pointerId);
    travelled = 0;
  });
  canvas.addEventListener("pointermove", (event) => {
    const now = placeIn(map, event);
    const before = pressed.get(event.pointerId);
    showTooltip(map, before ? undefined : now);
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
    canvas.addEventListener(end, (event) => pressed.delete(event.pointerId));
  }
  canvas.addEventListener("pointerleave", () => showTooltip(map));
  canvas.addEventListener("click", (event) => {
    const text = travelled < 5 ? map.textAt(...placeIn(map, event)) : undefined;
    if (text !== undefined) announce("open-text", text);
  });
}

function followWheelAndKeys(map) {
  const { canvas, view } = map;
  const zooms = { in: () => view.zoomBy(1.6), out: () => view.zoomBy(1 / 1.6), reset: () => view.reset() };
  const keys = {
    "+": zooms.in, "=": zooms.in, "-": zooms.out, 0: zooms.reset,
    ArrowLeft: () => view.pan(60, 0), ArrowRight: () => view.pan(-60, 0),
    ArrowUp: () => view.pan(0, 60), ArrowDown: () => view.pan(0, -60),
  };
  const perform = (event, move) => {
    event.preventDefault();
    move();
    showTooltip(map);
    map.update();
  };
  canvas.addEventListener("keydown", (event) => {
    if (keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) perform(event, keys[event.key]);
  });
  // The wheel scrolls the page until the reader has chosen to zoom. A trackpad's pinch sets ctrlKey.
  map.frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && view.zoom === 1) return;
    const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150);
    perform(event, () => view.zoomBy(factor, ...placeIn(map, event)));
  }, { passive: false });
  for (const button of map.frame.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", (event) => perform(event, zooms[button.dataset.zoom]));
  }
}

function startMap() {
  const map = new TextMap(find(".map-frame"));
  followPointers(map);
  followWheelAndKeys(map);
  const modes = document.querySelectorAll("[data-colour]");
  for (const button of modes) {
    button.addEventListener("click", () => {
      for (const other of modes) other.setAttribute("aria-pressed", other === button);
      map.colourBy(button.dataset.colour);
    });
  }
  matchMedia("print").addEventListener("change", () => map.resize());
}
