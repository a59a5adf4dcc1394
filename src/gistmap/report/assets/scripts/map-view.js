// What part of the map is in view.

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
    return this.zoom * Math.min((this.width - 20) / this.spanX, (this.height - 20) / this.spanY);
  }

  toScreen(x, y) {
    const { scale } = this;
    return [(x - this.x) * scale + this.width / 2, (y - this.y) * scale + this.height / 2];
  }

  pan(right, down) {
    this.x = clamp(this.x - right / this.scale, 0, this.spanX);
    this.y = clamp(this.y - down / this.scale, 0, this.spanY);
  }

  /** Zoom while the point at (left, top) on the screen stays where it is. */
  zoomBy(factor, left = this.width / 2, top = this.height / 2) {
    const change = clamp(this.zoom * factor, 1, MOST_ZOOM) / this.zoom;
    this.zoom *= change;
    this.pan((left - this.width / 2) * (1 - change), (top - this.height / 2) * (1 - change));
    if (this.zoom < 1.001) this.reset();
  }
}
