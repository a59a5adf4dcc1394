// Draw the map, and say what lies at a place on it.

// Six of Okabe and Ito's colours with two of Paul Tol's, and an orange-to-blue scale. Both hold up
// under colour blindness.
const ISLAND_COLOURS = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#332288",
  "#882255",
];
const COVERAGE_COLOURS = ["#c8480a", "#e88a3c", "#c9c2b4", "#84b1d4", "#3b7db5"];
const NEUTRAL = "#b4b7bb";

const coverageColour = (percentage) =>
  percentage === null ? NEUTRAL : COVERAGE_COLOURS[Math.min(4, Math.floor(percentage / 20))];

class TextMap {
  constructor(frame) {
    this.frame = frame;
    this.canvas = frame.querySelector("canvas");
    const points = grouped(data.map.x.keys(), (point) => data.map.island[point]);
    this.islands = data.map.islands.map((island, at) => ({
      ...island,
      points: points.get(at),
      item: island.pooled ? undefined : (hasTopics ? topicById : documentById).get(island.key),
    }));
    this.view = new View(this.islands);
    this.labels = new MapLabels(frame.querySelector(".map-labels"), this.islands);
    const sizes = new ResizeObserver(() => frame.clientWidth === this.view.width || this.resize());
    sizes.observe(frame);
    drawing.signal.addEventListener("abort", () => sizes.disconnect());
    listen("point", (item) => this.update({ pointed: this.islandsOf(item) }));
  }

  /** The islands of a theme, topic or document, if it has any. */
  islandsOf(item) {
    const islands = this.islands.filter(
      (island) => item && (item.topics ?? [item]).includes(island.item),
    );
    return islands.length ? new Set(islands) : undefined;
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.frame;
    // Twice the pixels at the least, so that the map prints sharply.
    this.density = Math.max(2, devicePixelRatio);
    Object.assign(this.view, { width, height });
    Object.assign(this.canvas, { width: width * this.density, height: height * this.density });
    this.labels.measure();
    this.draw();
  }

  /** Change `mode` (of colouring), `pointed` (islands) or `found` (texts), and draw once soon. */
  update(changes) {
    Object.assign(this, changes);
    cancelAnimationFrame(this.nextFrame);
    this.nextFrame = requestAnimationFrame(() => this.draw());
  }

  /** Every island is equally crowded, so any one of them gives the spacing. */
  get dotRadius() {
    const [{ radius, points }] = this.islands;
    return clamp((0.46 * radius * this.view.scale) / Math.sqrt(points.length), 0.8, 4);
  }

  islandColour({ item, colour, themeColour }) {
    if (!item || item.excluded) return NEUTRAL;
    if (this.mode === "coverage") return coverageColour(100 * item.coverage);
    return ISLAND_COLOURS[this.mode === "theme" ? themeColour : colour];
  }

  draw() {
    cancelAnimationFrame(this.nextFrame);
    if (!this.frame.clientWidth) return;
    const { view, pointed, found, dotRadius } = this;
    const pen = this.canvas.getContext("2d");
    const disc = (x, y, radius, colour, opacity) => {
      const [left, top] = view.toScreen(x, y);
      if (
        radius <= 0 ||
        left < -radius ||
        top < -radius ||
        left > view.width + radius ||
        top > view.height + radius
      )
        return;
      Object.assign(pen, { fillStyle: colour, globalAlpha: opacity }).beginPath();
      pen.arc(left, top, radius, 0, 2 * Math.PI);
      pen.fill();
    };
    pen.setTransform(this.density, 0, 0, this.density, 0, 0);
    pen.clearRect(0, 0, view.width, view.height);
    for (const island of this.islands) {
      const colour = this.islandColour(island);
      const isDimmed = pointed && !pointed.has(island);
      disc(island.x, island.y, island.radius * view.scale, colour, isDimmed || found ? 0.06 : 0.14);
      for (const point of island.points) {
        const text = data.map.text[point];
        const isFound = found?.has(text);
        disc(
          data.map.x[point],
          data.map.y[point],
          isFound ? Math.max(dotRadius, 2) : dotRadius,
          this.mode === "coverage" ? coverageColour(texts.coverage[text]) : colour,
          isDimmed || isFound === false ? 0.13 : 0.8,
        );
      }
    }
    this.labels.place(view, pointed);
    this.frame.classList.toggle("zoomed", view.zoom > 1);
  }

  /** The island at a place on the screen, and the text whose dot is there. Either may be missing. */
  at(left, top) {
    const distance = (x, y) => {
      const [across, down] = this.view.toScreen(x, y);
      return Math.hypot(across - left, down - top);
    };
    const island = this.islands.find(
      ({ x, y, radius }) => distance(x, y) < radius * this.view.scale + 2,
    );
    let [text, reach] = [undefined, this.dotRadius + 4];
    for (const point of island?.points ?? []) {
      const away = distance(data.map.x[point], data.map.y[point]);
      if (away < reach) [text, reach] = [data.map.text[point], away];
    }
    return { island, text };
  }
}
