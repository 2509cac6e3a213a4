// The note that follows the pointer.
import { element, fill } from "./dom.js";

const OFFSET = 14;

export const tooltip = element("div", { id: "tooltip", role: "tooltip", hidden: true });

/** @param {MouseEvent} event @param {...import("./dom.js").Child} contents */
export function showTooltip({ clientX, clientY }, ...contents) {
  fill(tooltip, ...contents);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const x = Math.max(0, Math.min(clientX + OFFSET, innerWidth - width - OFFSET));
  const y = clientY + OFFSET + height < innerHeight ? clientY + OFFSET : clientY - OFFSET - height;
  tooltip.style.translate = `${x}px ${Math.max(0, y)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
