// Names on the map. The most important are placed first, and one that would collide is left out.

const overlaps = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

class MapLabels {
  /** `islands` come most important first, each with a `name` and maybe an `open` function. */
  constructor(layer, islands) {
    this.labels = islands.map((island) => {
      // The chart offers the same by keyboard, so these stay out of the tab order.
      const node = html(`button${island.isGap ? ".gap" : ""}`, { dir: "auto", tabindex: -1 }, island.name);
      if (island.open) node.addEventListener("click", island.open);
      return { island, node };
    });
    fill(layer, this.labels.map((label) => label.node));
  }

  measure() {
    for (const label of this.labels) {
      label.width = label.node.offsetWidth;
      label.height = label.node.offsetHeight;
    }
  }

  /** `taken` are boxes to keep clear. `pointed` is an island whose name must show. */
  place(view, taken, pointed) {
    const labels = [...this.labels].sort((a, b) => (b.island === pointed) - (a.island === pointed));
    // Names may cover only so much of the map, or they would hide what they name.
    let room = 0.24 * view.width * view.height;
    for (const label of labels) {
      const box = room > 0 && this.spots(label, view).find((spot) => !taken.some((other) => overlaps(spot, other)));
      label.node.style.visibility = box ? "visible" : "hidden";
      if (!box) continue;
      taken.push({ left: box.left - 3, right: box.right + 3, top: box.top - 2, bottom: box.bottom + 2 });
      room -= label.width * label.height;
      // Percentages keep the names on their islands when printing rescales the map.
      label.node.style.left = along((box.left + label.width / 2) / view.width);
      label.node.style.top = along((box.top + label.height / 2) / view.height);
    }
  }

  /** Boxes on the island, from its centre outwards, nudged inside the frame. */
  spots({ island, width, height }, view) {
    const [x, y] = view.toScreen(island.x, island.y);
    const radius = island.radius * view.scale;
    const inside = (value, most) => Math.max(2, Math.min(value, most - 2));
    return [0, -0.5, 0.5]
      .map((shift) => [inside(x - width / 2, view.width - width), inside(y + shift * radius - height / 2, view.height - height)])
      .filter(([left, top]) => Math.hypot(left + width / 2 - x, top + height / 2 - y) <= radius)
      .map(([left, top]) => ({ left, top, right: left + width, bottom: top + height }));
  }
}
