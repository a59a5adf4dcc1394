// Names on the map. The most important are placed first, and one that would collide is left out.

// Names may cover only so much of the map, or they would hide what they name.
const SHARE_FOR_NAMES = 0.22;
const MOST_NAMES = 50;

const overlaps = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

class MapLabels {
  constructor(layer, islands) {
    const rank = (island) => island.item?.rank ?? -1;
    this.labels = [...islands]
      .sort((a, b) => rank(a) - rank(b))
      .map((island) => {
        const { item } = island;
        // The chart offers the same by keyboard, so these stay out of the tab order.
        const node = item
          ? named(item.verdict === "gap" ? "a.gap" : "a", item, {
              href: item.address,
              tabindex: -1,
              draggable: false,
            })
          : html("span", island.pooled ? "All smaller ones" : "No match");
        return { island, node };
      });
    fill(
      layer,
      this.labels.map((label) => label.node),
    );
  }

  measure() {
    for (const label of this.labels) {
      label.width = label.node.offsetWidth;
      label.height = label.node.offsetHeight;
    }
  }

  /** The names of the `pointed` islands are placed first. */
  place(view, pointed = new Set()) {
    const labels = [...this.labels].sort((a, b) => pointed.has(b.island) - pointed.has(a.island));
    const taken = [];
    let room = SHARE_FOR_NAMES * view.width * view.height;
    for (const label of labels) {
      const box =
        room > 0 &&
        taken.length < MOST_NAMES &&
        this.spots(label, view).find((spot) => !taken.some((other) => overlaps(spot, other)));
      label.node.style.visibility = box ? "visible" : "hidden";
      if (!box) continue;
      taken.push({
        left: box.left - 2,
        right: box.right + 2,
        top: box.top - 2,
        bottom: box.bottom + 2,
      });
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
    return [0, -0.4, 0.4, -0.7, 0.7]
      .map((shift) => [
        clamp(x - width / 2, 2, view.width - width - 2),
        clamp(y + shift * radius - height / 2, 2, view.height - height - 2),
      ])
      .filter(([left, top]) => Math.hypot(left + width / 2 - x, top + height / 2 - y) <= radius)
      .map(([left, top]) => ({ left, top, right: left + width, bottom: top + height }));
  }
}
