// The graph in one row of the timeline.
import { styleValue } from "./colours.js";
import { prepareCanvas } from "./dom.js";
import { slotsCovered } from "./weights.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./profile.js").Track} Track */

/**
 * Slots in one bar: enough for two pixels, and for a busy thread to have a few samples in each.
 * @param {Model} model
 * @param {number} width
 */
export function slotsPerBar({ profile, isTime, tracks }, width) {
  const sampled = isTime && tracks().find((track) => !track.isWait);
  const { weight, samples } = profile.entries;
  const period = sampled ? weight[sampled.begin] / samples[sampled.begin] : 0;
  const forSamples = Math.min((3 * period) / profile.timeStep, profile.slotCount / 40);
  return Math.ceil(Math.max((2 * profile.slotCount) / Math.max(width, 1), forSamples));
}

/** @param {Model} model @param {Track[]} tracks @param {number} barSlots */
function sumBars(model, tracks, barSlots) {
  const { profile } = model;
  const { slot, node, weight } = profile.entries;
  const count = Math.ceil(profile.slotCount / barSlots);
  const [all, running, marked] = [0, 0, 0].map(() => new Float64Array(count));
  const marks = model.marked();
  for (const track of tracks) {
    for (let entry = track.begin; entry < track.end; entry++) {
      const from = slot[entry];
      const length = slotsCovered(profile, track, weight[entry]);
      for (let bar = Math.floor(from / barSlots); bar * barSlots < from + length; bar++) {
        const inside =
          Math.min(from + length, (bar + 1) * barSlots) - Math.max(from, bar * barSlots);
        const part = (weight[entry] * inside) / length;
        all[bar] += part;
        if (!track.isWait) running[bar] += part;
        if (marks && marks[node[entry]]) marked[bar] += part;
      }
    }
  }
  return { all, running, marked };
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
  const { all, running, marked } = sumBars(model, tracks, barSlots);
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
  if (tracks.some((track) => track.isWait)) paint(all, "--waiting");
  paint(running, "--running");
  paint(marked, model.matches() ? "--match" : "--accent");
}
