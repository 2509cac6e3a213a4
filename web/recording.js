// The page about the recording: what `perfmill check` finds, what was left out, and the header.
import { element } from "./dom.js";
import { timeText } from "./numbers.js";

/** @typedef {import("./profile.js").Profile} Profile */

/**
 * What the page leaves out to stay small.
 * @param {Profile} profile
 */
export function omissions({ fewestSamples, isCoarse, timeStep }) {
  const notes = [];
  if (fewestSamples) {
    notes.push(
      `Call paths with fewer than ${fewestSamples} samples are shortened to [rare calls] and the ` +
        "sampled function. Self weights are exact; the totals of their callers may be too low.",
    );
  }
  if (isCoarse) notes.push(`Times are rounded to ${timeText(timeStep)}.`);
  return notes;
}

/** @param {Profile["findings"][number]} finding */
function findingCard({ severity, text, advice }) {
  return element(
    "li",
    { class: severity },
    element("b", {}, severity),
    element("div", {}, text, advice && element("p", { class: "faint" }, advice)),
  );
}

/**
 * Lines of the form `# key : value` become a table.
 * @param {string} header
 */
function headerTable(header) {
  const lines = header.split("\n").map((line) => line.replace(/^#\s*=*/, "").trim());
  const cells = lines.filter(Boolean).flatMap((line) => {
    const [, key = "", value = line] = /^([^:]{1,30}?)\s*: ?(.*)$/.exec(line) ?? [];
    return [element("dt", {}, key), element("dd", {}, value)];
  });
  return element("dl", {}, ...cells);
}

/** @param {Profile} profile */
export function recordingPage(profile) {
  const { findings, recordings, isComparison } = profile;
  const notes = omissions(profile);
  const page = element("div", { id: "recording", tabindex: 0 });
  if (!isComparison) {
    page.append(
      element("h2", {}, "Can this profile be trusted?"),
      findings.length
        ? element("ul", { id: "findings" }, ...findings.map(findingCard))
        : element("p", {}, "perfmill check finds nothing wrong."),
    );
  }
  if (notes.length) {
    page.append(
      element("h2", {}, "Left out to keep this page small"),
      ...notes.map((note) => element("p", {}, note)),
    );
  }
  recordings.forEach(({ name, header }, index) => {
    const side = isComparison ? ["Old: ", "New: "][index] : "";
    page.append(element("h2", {}, side + name), headerTable(header));
  });
  return page;
}
