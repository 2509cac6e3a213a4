// Zoom and search for the picture that src/output/flame/picture.c draws.
import { fitName } from "./names.js";
import { matcherFor } from "./search.js";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 10;
const LABEL_INDENT = 3;
const BASELINE = 13;
const CHARACTER_WIDTH = 6.7;
const SEARCH_WIDTH = 260;
/** Positions are rounded in the file. */
const SLACK = 2e-9;

const picture = document.documentElement;
const heading = /** @type {Element} */ (document.getElementById("heading"));
const frames = /** @type {Element} */ (document.getElementById("frames"));

/** @param {Element} element @param {Record<string, string | number>} values */
function setAttributes(element, values) {
  for (const [name, value] of Object.entries(values)) element.setAttribute(name, String(value));
}

/** @param {Element} parent @param {string} tag @param {Record<string, string | number>} values */
function addElement(parent, tag, values) {
  const element = parent.appendChild(document.createElementNS(SVG, tag));
  setAttributes(element, values);
  return element;
}

/** Each comes before its descendants. `start` and `share` are parts of the whole width. */
const boxes = [...frames.children].map((group) => {
  const [depth, start, share] = String(group.getAttribute("data-box")).split(" ").map(Number);
  const [title, rectangle, label] = group.children;
  const [name, figures] = String(title.textContent).split("\n");
  return { group, rectangle, label, name, figures, depth, start, share };
});
/** @typedef {(typeof boxes)[number]} Box */

const status = addElement(heading, "text", { id: "status", x: MARGIN, y: 83 });
const matched = addElement(heading, "text", { id: "matched", y: 48, "text-anchor": "end" });
const reset = addElement(heading, "text", { id: "reset", y: 65, "text-anchor": "end" });
const searchHolder = addElement(heading, "foreignObject", {
  y: 8,
  width: SEARCH_WIDTH,
  height: 26,
});
const search = /** @type {HTMLInputElement} */ (
  searchHolder.appendChild(document.createElementNS("http://www.w3.org/1999/xhtml", "input"))
);
let zoomed = boxes[0];

/** @param {Box} outer @param {Box} inner */
function contains(outer, inner) {
  return (
    outer.depth <= inner.depth &&
    inner.start >= outer.start - SLACK &&
    inner.start + inner.share <= outer.start + outer.share + SLACK
  );
}

/** @param {Box} box @param {number} x @param {number} width */
function place(box, x, width) {
  setAttributes(box.rectangle, { x, width: width > 3 ? width - 1 : width });
  const text = fitName(box.name, Math.floor((width - 2 * LABEL_INDENT) / CHARACTER_WIDTH));
  if (!text && !box.label) return;
  box.label ??= addElement(box.group, "text", {
    y: Number(box.rectangle.getAttribute("y")) + BASELINE,
  });
  box.label.textContent = text;
  setAttributes(box.label, { x: x + LABEL_INDENT });
}

function layOut() {
  const right = picture.getBoundingClientRect().width - MARGIN;
  const scale = (right - MARGIN) / zoomed.share;
  for (const box of boxes) {
    const isInside = contains(zoomed, box);
    const isAncestor = !isInside && contains(box, zoomed);
    box.group.classList.toggle("hidden", !isInside && !isAncestor);
    box.group.classList.toggle("ancestor", isAncestor);
    if (isInside) place(box, MARGIN + (box.start - zoomed.start) * scale, box.share * scale);
    if (isAncestor) place(box, MARGIN, right - MARGIN);
  }
  reset.textContent = zoomed === boxes[0] ? "" : "Reset zoom";
  setAttributes(reset, { x: right });
  setAttributes(matched, { x: right });
  setAttributes(searchHolder, { x: right - SEARCH_WIDTH });
}

/** @param {Box} box */
function zoomTo(box) {
  zoomed = box;
  layOut();
}

function highlight() {
  const matches = matcherFor(search.value);
  let share = 0;
  /** @type {Box | undefined} */
  let counted;
  for (const box of boxes) {
    const isMatch = search.value !== "" && box.depth > 0 && matches(box.name);
    box.group.classList.toggle("match", isMatch);
    if (isMatch && !(counted && contains(counted, box))) {
      counted = box;
      share += box.share;
    }
  }
  const bound = document.getElementById("omission") ? "at least " : "";
  matched.textContent = search.value && `Matched: ${bound}${(100 * share).toFixed(1)}%`;
}

const boxOfGroup = new Map(boxes.map((box) => [box.group, box]));
/** @param {Event} event */
const boxAt = (event) =>
  boxOfGroup.get(/** @type {Element} */ (/** @type {Element} */ (event.target).parentNode));

frames.addEventListener("click", (event) => zoomTo(boxAt(event) ?? zoomed));
picture.addEventListener("mouseover", (event) => {
  const box = boxAt(event);
  status.textContent = box ? `${fitName(box.name, 120)}: ${box.figures}` : "";
});
reset.addEventListener("click", () => zoomTo(boxes[0]));
search.addEventListener("input", highlight);
addEventListener("resize", layOut);
addEventListener("keydown", (event) => {
  const isFind = (event.ctrlKey || event.metaKey) && event.key === "f";
  if (isFind || (event.key === "/" && event.target !== search)) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape") {
    zoomTo(boxes[0]);
  }
});

setAttributes(search, { type: "search", placeholder: "Search: text or /pattern/" });
picture.removeAttribute("viewBox");
picture.setAttribute("width", "100%");
layOut();
