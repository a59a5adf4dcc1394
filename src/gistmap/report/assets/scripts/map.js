// The map: what part of it is in view, and how it is drawn.

// Paul Tol's muted scheme, and an orange-to-blue scale; both hold up under colour blindness.
const ISLAND_COLOURS = ["#4477aa", "#cc6677", "#44aa99", "#ccaa44", "#aa4499", "#66b5dd", "#117733", "#882255"];
const COVERAGE_COLOURS = ["#c8480a", "#e88a3c", "#c9c2b4", "#84b1d4", "#3b7db5"];
const NEUTRAL = "#b4b7bb";
const MOST_ZOOM = 40;

class View {
  constructor(islands) {
    this.spanX = greatest(islands.map((island) => island.x + island.radius));
    this.spanY = greatest(islands.map((island) => island.y + island.radius));
    this.reset();
  }

  reset() {
    [this.zoom, this.x, this.y] = [1, this.spanX / 2, this.spanY / 2];
  }

  get scale() {
    return this.zoom * Math.min((this.width - 28) / this.spanX, (this.height - 28) / this.spanY);
  }

  toScreen(x, y) {
    const { scale } = this;
    return [(x - this.x) * scale + this.width / 2, (y - this.y) * scale + this.height / 2];
  }

  pan(right, down) {
    this.x = Math.max(0, Math.min(this.spanX, this.x - right / this.scale));
    this.y = Math.max(0, Math.min(this.spanY, this.y - down / this.scale));
  }

  /** Zoom while the point at (left, top) on the screen stays where it is. */
  zoomBy(factor, left = this.width / 2, top = this.height / 2) {
    const change = Math.max(1, Math.min(MOST_ZOOM, this.zoom * factor)) / this.zoom;
    this.zoom *= change;
    this.pan((left - this.width / 2) * (1 - change), (top - this.height / 2) * (1 - change));
    if (this.zoom < 1.001) this.reset();
  }
}

/** An island with its name, its place in the chart's order, and the way to its sheet. */
function describeIsland(island) {
  const topic = topicById.get(island.key);
  const doc = documentById.get(island.key);
  if (topic) {
    const rank = data.topics.indexOf(topic);
    return { ...island, name: topic.name, rank, isGap: topic.verdict === "gap", open: opensTopic(topic).onclick };
  }
  if (doc) return { ...island, name: titleOf(doc), rank: data.documents.indexOf(doc), open: opensDocument(doc).onclick };
  return { ...island, name: island.pooled ? "All smaller ones" : "No match", rank: -1 };
}

class TextMap {
  constructor(frame) {
    this.frame = frame;
    this.canvas = frame.querySelector("canvas");
    this.islands = data.map.islands.map(describeIsland);
    this.view = new View(this.islands);
    this.labels = new MapLabels(frame.querySelector(".map-labels"), [...this.islands].sort((a, b) => a.rank - b.rank));
    this.colourBy(isGaps ? "coverage" : "island");
    new ResizeObserver(() => this.resize()).observe(frame);
    this.resize();
    listen("point", (key) => this.update({ pointed: key == null ? null : this.islands.find((island) => island.key === key) }));
    listen("found", (found) => this.update({ found: found && new Set(found) }));
  }

  colourBy(mode) {
    const ofIsland = (point) => {
      const island = this.islands[data.map.island[point]];
      return island.open ? ISLAND_COLOURS[island.colour] : NEUTRAL;
    };
    const ofCoverage = (point) => COVERAGE_COLOURS[Math.min(4, Math.floor(texts.coverage[data.map.text[point]] / 20))];
    this.update({ layers: grouped(data.map.x.keys(), mode === "coverage" ? ofCoverage : ofIsland) });
    fill(find("#map-legend"), mode === "coverage" && html("span", "Unanswered",
      html("span.scale", COVERAGE_COLOURS.map((background) => html("i", { style: { background } }))), "Answered"));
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

  /** Change some of the state, and draw once in the next frame. */
  update(changes) {
    Object.assign(this, changes);
    cancelAnimationFrame(this.nextFrame);
    this.nextFrame = requestAnimationFrame(() => this.draw());
  }

  get dotRadius() {
    const spacing = (this.islands[0].radius * this.view.scale) / Math.sqrt(this.firstIslandSize ??= data.map.island.filter((island) => island === 0).length);
    return Math.max(0.9, Math.min(5.5, 0.5 * spacing));
  }

  draw() {
    const { view, pointed, found, dotRadius } = this;
    const pen = this.canvas.getContext("2d");
    const disc = (x, y, radius) => {
      const [left, top] = view.toScreen(x, y);
      if (left < -radius || top < -radius || left > view.width + radius || top > view.height + radius) return;
      pen.beginPath();
      pen.arc(left, top, radius, 0, 2 * Math.PI);
      pen.fill();
    };
    pen.setTransform(this.density, 0, 0, this.density, 0, 0);
    pen.clearRect(0, 0, view.width, view.height);
    for (const [colour, points] of this.layers) {
      pen.fillStyle = colour;
      for (const point of points) {
        const isLit = pointed ? this.islands[data.map.island[point]] === pointed : found?.has(data.map.text[point]) ?? true;
        pen.globalAlpha = isLit ? 0.8 : 0.14;
        disc(data.map.x[point], data.map.y[point], isLit && found ? Math.max(dotRadius, 2) : dotRadius);
      }
    }
    const zoom = this.frame.querySelector(".zoom");
    this.labels.place(view, [{ left: zoom.offsetLeft, top: zoom.offsetTop, right: view.width, bottom: view.height }].slice(0, zoom.offsetWidth ? 1 : 0), pointed);
    this.frame.classList.toggle("zoomed", view.zoom > 1);
  }

  /** The text whose dot is nearest to a place on the screen, if one is within reach. */
  textAt(left, top) {
    let [nearest, reach] = [undefined, this.dotRadius + 6];
    data.map.text.forEach((text, point) => {
      const [x, y] = this.view.toScreen(data.map.x[point], data.map.y[point]);
      const distance = Math.hypot(x - left, y - top);
      if (distance < reach) [nearest, reach] = [text, distance];
    });
    return nearest;
  }
}
