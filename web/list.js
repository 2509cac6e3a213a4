// A scrolling list of any length, of which only the rows on the screen exist.
import { element, fill } from "./dom.js";

const SPARE_ROWS = 2;

export class LongList {
  /** @param {number} rowHeight @param {(index: number) => HTMLElement} makeRow */
  constructor(rowHeight, makeRow) {
    this.rowHeight = rowHeight;
    this.makeRow = makeRow;
    this.count = 0;
    this.extent = element("div", { class: "extent" });
    this.element = element("div", { class: "list", scroll: () => this.render() }, this.extent);
  }

  render(count = this.count) {
    const { rowHeight } = this;
    this.count = count;
    this.extent.style.height = `${count * rowHeight}px`;
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / rowHeight) - SPARE_ROWS);
    const end = Math.min(count, Math.ceil((scrollTop + clientHeight) / rowHeight) + SPARE_ROWS);
    const rows = [];
    for (let index = first; index < end; index++) {
      const row = this.makeRow(index);
      Object.assign(row.style, { top: `${index * rowHeight}px`, height: `${rowHeight}px` });
      rows.push(row);
    }
    fill(this.extent, ...rows);
  }

  /** @param {number} index */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const top = index * this.rowHeight;
    this.element.scrollTop = Math.max(
      top + this.rowHeight - clientHeight,
      Math.min(scrollTop, top),
    );
  }
}
