// Lines over time. A point is [time, value], and every scale starts at zero.

import { html, svg } from "./dom.js";
import { clock, count, roughly } from "./words.js";

const SMOOTHED_SECONDS = 5;

/** Rates as points, `length` seconds of them, each the mean of a few so that batches even out. */
export function smoothed(rates = [], length = rates.length) {
  return Array.from({ length }, (_, second) => {
    const end = Math.max(0, rates.length - length + second + 1);
    const latest = rates.slice(Math.max(0, end - SMOOTHED_SECONDS), end);
    return [second, latest.reduce((sum, each) => sum + each / latest.length, 0)];
  });
}

/** A pattern's supports, from an answer that holds history, ending at its present support. */
export function supportsOf({ times, history, now }, { id, support }) {
  const known = history[id]?.supports.map((value, index) => [Date.parse(times[index]), value]);
  return known?.length ? [...known, [Math.max(now, known.at(-1)[0]), support]] : [];
}

function plot(points, { left, right, top, bottom }, highest) {
  const [start, end] = [points[0][0], points.at(-1)[0]];
  const places = points.map(([time, value]) => [
    +(left + ((right - left) * (time - start)) / (end - start || 1)).toFixed(1),
    +(bottom - ((bottom - top) * value) / (highest || 1)).toFixed(1),
  ]);
  const line = `M${places.join("L")}`;
  const [cx, cy] = places.at(-1);
  const shapes = [
    svg("path.area", { d: `${line}V${bottom}H${left}Z` }),
    svg("path.line", { d: line }),
    svg("circle.now", { cx, cy, r: 2.2 }),
  ];
  return { places, shapes };
}

const highestOf = (points) => Math.max(...points.map(([, value]) => value));

export function sparkline(points) {
  const frame = { left: 1, right: 85, top: 3, bottom: 22 };
  const shapes = points.length > 1 && plot(points, frame, highestOf(points)).shapes;
  return svg("svg.spark", { viewBox: "0 0 88 25", "aria-hidden": "true" }, shapes);
}

export function chart(points) {
  if (points.length < 2) return html("p.empty", "No history yet.");
  const frame = { left: 38, right: 416, top: 8, bottom: 108 };
  const step = 10 ** Math.floor(Math.log10(highestOf(points) || 1));
  const highest = 2 * Math.ceil((Math.ceil(highestOf(points) / step) * step || 1) / 2);
  const { places, shapes } = plot(points, frame, highest);
  const rules = [0, 0.5, 1].map((share) => {
    const y = frame.bottom - share * (frame.bottom - frame.top);
    return [
      svg("path.rule", { d: `M${frame.left},${y}H${frame.right}` }),
      svg("text", { x: frame.left - 7, y: y + 4, "text-anchor": "end" }, roughly(share * highest)),
    ];
  });
  const readings = places.map(([cx, cy], index) => {
    const [time, value] = points[index];
    return svg("circle.reading", { cx, cy, r: 6 }, svg("title", `${count(value)} at ${clock(time)}`));
  });
  const [[start, first], [end, last]] = [points[0], points.at(-1)];
  const label = `Support went from ${count(first)} at ${clock(start)} to ${count(last)} at ${clock(end)}`;
  return svg(
    "svg.chart",
    { viewBox: "0 0 420 128", role: "img", "aria-label": label },
    rules,
    shapes,
    svg("text", { x: frame.left, y: 125 }, clock(start)),
    svg("text", { x: frame.right, y: 125, "text-anchor": "end" }, clock(end)),
    readings,
  );
}
