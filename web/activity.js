// The graph in one row of the timeline.
import { styleValue } from "./colours.js";
import { prepareCanvas } from "./dom.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./profile.js").Track} Track */

/**
 * Slots in one bar: enough for two pixels, and for a busy thread to have a few samples in each.
 * @param {Model} model
 * @param {number} width
 */
function slotsPerBar({ profile, isTime, tracks }, width) {
  const sampled = isTime && tracks().find((track) => !track.isWait);
  const { weight, samples } = profile.entries;
  const period = sampled ? weight[sampled.begin] / samples[sampled.begin] : 0;
  const forSamples = Math.min((3 * period) / profile.timeStep, profile.slotCount / 40);
  return Math.ceil(Math.max((2 * profile.slotCount) / Math.max(width, 1), forSamples));
}

/**
 * The weight in each bar.
 * @param {Profile} profile
 * @param {Track[]} tracks
 * @param {number} barSlots
 * @param {Uint8Array | null} marks Only the stacks that it flags count.
 */
function sumBars(profile, tracks, barSlots, marks) {
  const { slot, node, weight } = profile.entries;
  const slots = new Float64Array(profile.slotCount);
  for (const { begin, end, isWait } of tracks) {
    for (let entry = begin; entry < end; entry++) {
      if (marks && !marks[node[entry]]) continue;
      let at = slot[entry];
      let rest = weight[entry];
      for (; isWait && rest > profile.timeStep; rest -= profile.timeStep)
        slots[at++] += profile.timeStep;
      slots[at] += rest;
    }
  }
  const bars = new Float64Array(Math.ceil(slots.length / barSlots));
  slots.forEach((sum, at) => (bars[Math.floor(at / barSlots)] += sum));
  return bars;
}

/** @type {WeakMap<Track[], {barSlots: number, bars: Float64Array}>} */
const knownTotals = new WeakMap();

/**
 * Kept, since choosing a function redraws every row and changes only its marks.
 * @param {Profile} profile
 * @param {Track[]} tracks
 * @param {number} barSlots
 */
function totalBars(profile, tracks, barSlots) {
  let known = knownTotals.get(tracks);
  if (known?.barSlots !== barSlots) {
    known = { barSlots, bars: sumBars(profile, tracks, barSlots, null) };
    knownTotals.set(tracks, known);
  }
  return known.bars;
}

/**
 * With an event that counts time, the full height is one CPU, or the peak of several threads.
 * @param {HTMLCanvasElement} canvas
 * @param {Model} model
 * @param {Track[]} tracks
 * @param {number} width
 * @param {number} height
 */
export function drawActivity(canvas, model, tracks, width, height) {
  const { timeStep, slotCount } = model.profile;
  const barSlots = slotsPerBar(model, width);
  const all = totalBars(model.profile, tracks, barSlots);
  const oneCpu = model.isTime ? barSlots * timeStep : 0;
  const isOneThread = tracks.every(({ thread }) => thread === tracks[0].thread);
  const peak = oneCpu && isOneThread ? oneCpu : all.reduce((a, b) => Math.max(a, b), oneCpu);

  const context = prepareCanvas(canvas, width, height);
  /** @param {number} bar */
  const left = (bar) => Math.round((bar * barSlots * width) / slotCount);
  /** @param {Float64Array} bars @param {string} colour */
  const paint = (bars, colour) => {
    context.fillStyle = styleValue(colour);
    bars.forEach((weight, bar) => {
      const tall = Math.max(1, Math.min(1, weight / peak) * (height - 3));
      if (weight) context.fillRect(left(bar), height - tall, left(bar + 1) - left(bar), tall);
    });
  };
  const running = tracks.filter((track) => !track.isWait);
  const hasWaits = running.length < tracks.length;
  if (hasWaits) paint(all, "--waiting");
  paint(hasWaits ? sumBars(model.profile, running, barSlots, null) : all, "--running");
  const marks = model.marked();
  if (marks)
    paint(
      sumBars(model.profile, tracks, barSlots, marks),
      model.matches() ? "--match" : "--accent",
    );
}
