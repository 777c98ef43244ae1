// Numbers and times, as people read them.

import { html } from "./dom.js";

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({});
export const roughly = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? UNITS.at(-1);
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function ago(time) {
  const title = new Date(time).toLocaleString();
  return html("time", { datetime: time, title }, `${duration(Date.now() - Date.parse(time))} ago`);
}

export function clock(milliseconds) {
  const moment = new Date(milliseconds);
  const isToday = moment.toDateString() === new Date().toDateString();
  const day = isToday ? { second: "2-digit" } : { month: "short", day: "numeric" };
  return moment.toLocaleString([], { hour: "2-digit", minute: "2-digit", hour12: false, ...day });
}

/** The entries of a <dl class="facts">. One whose value is missing is left out. */
export function facts(values) {
  return Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => html("div", html("dt", name), html("dd", value)));
}
