// Numbers and times, as people read them.

import { html } from "./dom.js";

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({});
export const roughly = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const UNITS = [["h", 3600], ["min", 60], ["s", 1]];

/** A time that is days away, or ahead of this clock, is given outright. */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? UNITS.at(-1);
  const isNear = seconds > -60 && seconds < 48 * 3600;
  const text = isNear ? `${Math.max(0, Math.floor(seconds / size))} ${unit} ago` : clock(time);
  return html("time", { datetime: time, title: new Date(time).toLocaleString() }, text);
}

export function clock(time) {
  const moment = new Date(time);
  const isToday = moment.toDateString() === new Date().toDateString();
  const style = isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
  return moment.toLocaleString([], { ...style, hourCycle: "h23" });
}

/** The entries of a <dl class="facts">. One whose value is missing is left out. */
export function facts(values) {
  return Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => html("div", html("dt", name), html("dd", value)));
}
