// Save a section as a picture. Its charts are HTML, so each box and line of text is redrawn as SVG.

const XML = "http://www.w3.org/XML/1998/namespace";
const MARGIN = 24;
const LEFT_OUT = "button, .hint, .tooltip, input, select, .saving, .actions, .switch";
const SVG_PAINT = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "opacity",
  "vector-effect",
];

const boxOf = ({ left: x, top: y, width, height }) => ({ x, y, width, height });
const isClear = (colour) => /, 0\)$/.test(colour);

/** A text node's lines as the browser broke them, less those that `clip` cuts off. */
function linesOf(node, clip) {
  const range = document.createRange();
  const lines = [];
  for (const { 0: letter, index } of node.data.matchAll(/./gsu)) {
    range.setStart(node, index);
    range.setEnd(node, index + letter.length);
    const box = [...range.getClientRects()].find((each) => each.width);
    if (!box) continue;
    if (!(Math.abs(lines.at(-1)?.top - box.top) < box.height / 2))
      lines.push({ text: "", top: box.top, height: box.height, left: box.left, right: box.right });
    const line = lines.at(-1);
    if (box.right > clip.right + 1) line.isCut = true;
    else
      Object.assign(line, {
        text: line.text + letter,
        left: Math.min(line.left, box.left),
        right: Math.max(line.right, box.right),
      });
  }
  return lines.filter((line) => line.text.trim() && line.top + line.height / 2 < clip.bottom);
}

function textShapes(node, clip) {
  const style = getComputedStyle(node.parentElement);
  const halo = parseFloat(style.webkitTextStrokeWidth);
  return linesOf(node, clip).map(({ text, isCut, left, top, height }) =>
    svg(
      "text",
      {
        x: left,
        y: top + 0.8 * height,
        fill: style.color,
        "font-family": style.fontFamily,
        "font-size": style.fontSize,
        "font-weight": style.fontWeight,
        ...(halo && { stroke: "#fff", "stroke-width": halo, "paint-order": "stroke" }),
      },
      // XML can't hold control characters.
      (style.textTransform === "uppercase" ? text.toUpperCase() : text).replace(/[\0- ]/g, " ") +
        (isCut ? "…" : ""),
    ),
  );
}

/** An element's background and borders. A gradient on this page is always an axis, one pixel wide. */
function boxShapes(node, style) {
  const box = boxOf(node.getBoundingClientRect());
  const { x, y, width, height } = box;
  const radius = style.borderRadius.includes("%") ? width / 2 : parseFloat(style.borderRadius);
  const side = (name) => parseFloat(style[`border${name}Width`]);
  const isFramed = side("Top") && side("Left");
  const axes = {
    range: { x, y: y + height / 2, width, height: 1 },
    impact: { x: x + (width * parseFloat(style.backgroundPositionX)) / 100, y, width: 1, height },
  };
  const edges = {
    Left: { ...box, width: side("Left") },
    Bottom: { ...box, y: y + height - 1, height: side("Bottom") },
  };
  return [
    node.classList[0] in axes && svg("rect", { ...axes[node.classList[0]], fill: "#cfd3d6" }),
    (isFramed || !isClear(style.backgroundColor)) &&
      svg("rect", {
        ...box,
        rx: radius,
        opacity: style.opacity,
        fill: isClear(style.backgroundColor) ? "none" : style.backgroundColor,
        stroke: isFramed ? style.borderTopColor : null,
      }),
    !isFramed &&
      Object.entries(edges).map(
        ([name, edge]) =>
          side(name) > 0 && svg("rect", { ...edge, fill: style[`border${name}Color`] }),
      ),
  ];
}

/** A trend's own SVG, moved from the unit square to its place. */
function plotShapes(node) {
  const box = boxOf(node.getBoundingClientRect());
  const scaled = (pair) =>
    pair
      .split(",")
      .map((value, at) => clamp(value, 0, 1) * (at ? box.height : box.width))
      .join();
  const shapes = [...node.children].map((shape) => {
    const style = getComputedStyle(shape);
    const paint = Object.fromEntries(SVG_PAINT.map((name) => [name, style.getPropertyValue(name)]));
    const [x, width] = ["x", "width"].map((name) => shape.getAttribute(name) * box.width);
    const points = shape.getAttribute("points")?.split(" ").map(scaled).join(" ");
    return svg(shape.tagName, {
      ...paint,
      ...(points ? { points } : { x, width, height: box.height }),
    });
  });
  return svg("svg", box, shapes);
}

function shapesOf(node, clip) {
  if (node instanceof Text) return textShapes(node, clip);
  if (node.matches(LEFT_OUT)) return [];
  const style = getComputedStyle(node);
  if (style.visibility === "hidden" || !node.checkVisibility()) return [];
  const box = node.getBoundingClientRect();
  if (node.matches("canvas")) return svg("image", { ...boxOf(box), href: node.toDataURL() });
  const inner = style.overflow === "hidden" ? box : clip;
  return [
    boxShapes(node, style),
    node.matches("svg")
      ? plotShapes(node)
      : [...node.childNodes].map((child) => shapesOf(child, inner)),
  ];
}

function pictureOf(section) {
  const { left, width: inner, bottom } = section.querySelector(".content").getBoundingClientRect();
  const { top } = section.querySelector("h2").getBoundingClientRect();
  const [x, y] = [left - MARGIN, top - MARGIN];
  const [width, height] = [inner + 2 * MARGIN, bottom - top + 3 * MARGIN].map(Math.ceil);
  const source = [data.source, data.wording.includes(" ") && data.wording, filtersInWords()]
    .filter(Boolean)
    .join(" · ");
  const picture = svg(
    "svg",
    { viewBox: `${x} ${y} ${width} ${height}`, width, height },
    svg("rect", { x, y, width, height, fill: "#fff" }),
    [...section.children].map((child) => shapesOf(child, { right: Infinity, bottom: Infinity })),
    svg(
      "text",
      {
        x: left,
        y: y + height - 16,
        fill: "#5d656e",
        "font-family": "sans-serif",
        "font-size": 11,
      },
      source,
    ),
  );
  for (const text of picture.querySelectorAll("text"))
    text.setAttributeNS(XML, "xml:space", "preserve");
  return new XMLSerializer().serializeToString(picture);
}

async function asPng(picture) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(picture)}` });
  await image.decode();
  // Browsers refuse a canvas much taller than this.
  const scale = Math.min(2, 16_000 / image.height);
  const canvas = new OffscreenCanvas(scale * image.width, scale * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

controls.section = (id) => {
  const picture = () => pictureOf(document.getElementById(id));
  const saveAs = (type, make) =>
    button("button.link", type.toUpperCase(), async () => download(`${id}.${type}`, await make()), {
      "aria-label": `Save this chart as ${type.toUpperCase()}`,
    });
  return (
    !["texts", "themes", "fixes"].includes(id) &&
    html(
      "div.saving",
      "Save as ",
      saveAs("svg", () => new Blob([picture()], { type: "image/svg+xml" })),
      " ",
      saveAs("png", () => asPng(picture())),
    )
  );
};
