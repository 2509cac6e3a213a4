// Numbers as text.

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, " s"],
  [1e6, " ms"],
  [1e3, " µs"],
  [1, " ns"],
];
/** @type {[number, string][]} */
const COUNT_UNITS = [
  [1e12, " T"],
  [1e9, " G"],
  [1e6, " M"],
  [1e3, " k"],
  [1, ""],
];

/** @param {number} value @param {[number, string][]} units */
function scaled(value, units) {
  const unit = units.find(([size]) => Math.round(value) >= size);
  if (!unit) return "0";
  const amount = value / unit[0];
  return amount.toFixed(unit[0] === 1 || amount >= 100 ? 0 : amount >= 10 ? 1 : 2) + unit[1];
}

/** @param {number} nanoseconds */
export function timeText(nanoseconds) {
  return scaled(nanoseconds, TIME_UNITS);
}

/**
 * An instant, with as many digits as tell it from one that is `step` later.
 * @param {number} nanoseconds
 * @param {number} step
 * @param {number} duration Of the whole recording, which decides the unit.
 */
export function instantText(nanoseconds, step, duration) {
  const [size, unit] = TIME_UNITS[duration >= 1e9 ? 0 : 1];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return (nanoseconds / size).toFixed(digits) + unit;
}

/** @param {number} weight @param {boolean} isTime */
export function weightText(weight, isTime) {
  return scaled(weight, isTime ? TIME_UNITS : COUNT_UNITS);
}

/** @param {number} count @param {string} noun */
export function countText(count, noun) {
  return `${Math.round(count).toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.005) return "<0.01%";
  return `${percent.toFixed(percent > 0 && percent < 1 ? 2 : 1)}%`;
}

/** @param {number} change */
export function signText(change) {
  return change > 0 ? "+" : change < 0 ? "−" : "";
}
