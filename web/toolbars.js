// The bars around the views: the title and selectors, the tabs and filters, and the legend.
import { element, fill } from "./dom.js";
import { swatch } from "./figures.js";
import { fitName } from "./names.js";
import { countText, shareText, timeText } from "./numbers.js";
import { NONE, ROOT } from "./profile.js";
import { omissions } from "./recording.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./state.js").State} State */

export const TABS = [
  { view: "flame", title: "Flame graph" },
  { view: "inverted", title: "Inverted" },
  { view: "functions", title: "Functions" },
  { view: "recording", title: "Recording" },
];

/**
 * A zoom means nothing in another view.
 * @param {Model} model
 * @param {string} view
 */
export function showView(model, view) {
  if (view !== model.state.view) model.change({ view, zoom: [] });
}

/** @param {Model} model */
export function toggleTheme(model) {
  const isDark = document.documentElement.dataset.theme === "dark";
  model.change({ theme: isDark ? "light" : "dark" }, "replaceState");
}

/** @param {Model} model */
export function toggleCollapse(model) {
  model.change({ collapse: !model.state.collapse, zoom: [] });
}

/** @param {Model} model */
function eventSelector(model) {
  const { events, tracks, isComparison } = model.profile;
  const sampled = [...new Set(tracks.map((track) => track.event))];
  if (isComparison || sampled.length < 2) {
    return element("span", { class: "event" }, events[model.state.event]?.name);
  }
  const options = sampled.map((event) =>
    element("option", { value: event, selected: event === model.state.event }, events[event].name),
  );
  /** @param {{target: HTMLSelectElement}} event */
  const change = ({ target }) => model.change({ event: Number(target.value) });
  return element(
    "select",
    { id: "event", "aria-label": "Event", "data-key": "event", change },
    ...options,
  );
}

/** @param {Model} model */
function clockSelector(model) {
  const { wall, event } = model.state;
  if (!model.profile.tracks.some((track) => track.isWait && track.event === event)) return null;
  /** @param {string} key @param {string} label @param {boolean} isWall */
  const option = (key, label, isWall) =>
    element(
      "button",
      {
        "data-key": key,
        "aria-pressed": String(wall === isWall),
        click: () => model.change({ wall: isWall }),
      },
      label,
    );
  return element(
    "span",
    { class: "segments" },
    option("running", "Running", false),
    option("wall", "Wall time", true),
  );
}

/** @param {Model} model */
function summary(model) {
  const old = model.oldWeights();
  /** @param {import("./weights.js").Weights} side */
  const amount = ({ total, samples }) =>
    `${model.weightText(total[ROOT])} in ${countText(samples, "sample")}`;
  return old ? `old ${amount(old)} → new ${amount(model.weights())}` : amount(model.weights());
}

/**
 * A stack counts once, however many matches it holds.
 * @param {Model} model
 */
function matchedShare(model) {
  const marks = model.matches() && model.marked();
  if (!marks) return "";
  /** @param {import("./weights.js").Weights} side */
  const share = ({ self, total }) => {
    const weight = self.reduce((sum, own, node) => sum + own * marks[node], 0);
    return `${model.weightText(weight)}, ${shareText(weight, total[ROOT])}`;
  };
  const old = model.oldWeights();
  return `Matched ${old ? `old ${share(old)} → new ` : ""}${share(model.weights())}`;
}

/**
 * The filters in force. A click lifts one.
 * @param {Model} model
 */
function chips(model) {
  const { range, threads, focus, zoom } = model.state;
  const { timeStep } = model.profile;
  /** @param {string} key @param {string} label @param {Partial<State>} lifted */
  const chip = (key, label, lifted) =>
    element(
      "button",
      { class: "chip", "data-key": key, title: "Remove", click: () => model.change(lifted) },
      label,
    );
  const merged = `${model.isInverted ? "Callers" : "Callees"} of ${fitName(model.nameOf(focus), 28)}`;
  return [
    range &&
      chip(
        "range",
        `${model.slotText(range[0])} to ${model.slotText(range[1])} (${timeText((range[1] - range[0]) * timeStep)})`,
        { range: null },
      ),
    threads.length > 0 && chip("threads", countText(threads.length, "thread"), { threads: [] }),
    model.showsGraph && focus !== NONE && chip("focus", merged, { focus: NONE, zoom: [] }),
    model.showsGraph && zoom.length > 0 && chip("zoom", "Zoomed", { zoom: [] }),
  ];
}

export class Toolbars {
  /** @param {Model} model @param {import("./colours.js").Palette} palette @param {() => void} showHelp */
  constructor(model, palette, showHelp) {
    this.model = model;
    this.palette = palette;
    const { title } = model.profile;
    this.selectors = element("span", { class: "selectors" });
    this.summary = element("span", { id: "summary", class: "faint" });
    this.top = element(
      "header",
      { id: "top" },
      element("span", { class: "brand" }, "perfmill"),
      element("h1", { title }, title),
      this.selectors,
      this.summary,
      element("button", { id: "theme", class: "plain", click: () => toggleTheme(model) }, "Theme"),
      element("button", { class: "plain", click: showHelp }, "Keys"),
    );
    this.tabs = element("span", { role: "tablist" });
    this.chips = element("span", { id: "chips" });
    this.matched = element("output", { id: "matched" });
    /** @type {HTMLInputElement} */
    this.search = element("input", {
      id: "search",
      type: "search",
      placeholder: "Search: text or /pattern/",
      "aria-label": "Search",
      spellcheck: "false",
      input: () => model.change({ search: this.search.value, chosen: NONE }, "replaceState"),
    });
    this.collapse = element(
      "button",
      { id: "collapse", class: "plain", click: () => toggleCollapse(model) },
      "Collapse recursion",
    );
    this.middle = element(
      "nav",
      {},
      this.tabs,
      this.chips,
      this.collapse,
      this.matched,
      this.search,
    );
    this.bottom = element("footer");
  }

  /** @param {(typeof TABS)[number]} tab */
  makeTab({ view, title }) {
    const { model } = this;
    const warnings = model.profile.findings.filter(({ severity }) => severity !== "note").length;
    return element(
      "button",
      {
        role: "tab",
        "data-key": view,
        "aria-selected": String(view === model.state.view),
        click: () => showView(model, view),
      },
      title,
      view === "recording" &&
        warnings > 0 &&
        element("span", { class: "badge", title: "Findings of perfmill check" }, String(warnings)),
    );
  }

  render() {
    const { model } = this;
    const { isComparison } = model.profile;
    fill(this.selectors, eventSelector(model), clockSelector(model));
    fill(this.summary, summary(model));
    fill(this.tabs, ...TABS.map((tab) => this.makeTab(tab)));
    fill(this.chips, ...chips(model));
    this.collapse.hidden = !model.showsGraph;
    this.collapse.setAttribute("aria-pressed", String(model.state.collapse));
    fill(this.matched, matchedShare(model));
    if (this.search.value !== model.state.search) this.search.value = model.state.search;

    const hint = isComparison
      ? "A box is as wide as old plus new."
      : "Click a box to zoom. Drag over the timeline to narrow.";
    fill(
      this.bottom,
      ...this.palette.legend().map(([label, colour]) => element("span", {}, swatch(colour), label)),
      omissions(model.profile).length > 0
        ? element(
            "button",
            { class: "link hint", click: () => showView(model, "recording") },
            "Some detail is left out to keep this page small.",
          )
        : element("span", { class: "hint" }, hint),
    );
  }
}
