// The table of patterns and its controls. The daemon searches, sorts and pages.

import { sparkline, supportsOf } from "./charts.js";
import { byId, html, show } from "./dom.js";
import { drawn } from "./patterns.js";
import { adjust, changed, view } from "./state.js";
import { count, counted } from "./words.js";

const TYPING_MILLISECONDS = 150;
const SLIDER_STEPS = 100;
const GRAMMAR_REACH = 4; // grammars multiply as support falls, so the slider goes only so far

const [search, slider, threshold] = ["search", "slider", "threshold"].map(byId);
const headers = [...document.querySelectorAll("th[data-order]")];
const orderOf = () => view().order ?? "support";

let page = { offset: 0, size: 0, highest: 0 };
let scale = { lowest: 1, highest: 2 };
let pending = null;

export function showTable(answer, status) {
  byId("table").setAttribute("aria-busy", false);
  if (answer.lost) return;
  page = answer.error ? { ...page, rows: [], matching: 0, offset: 0 } : answer;
  const row = (each) =>
    html(
      "tr",
      { "data-key": each.id, "aria-current": each.id === view().id && "true" },
      html("td", html("a", { href: changed({ id: each.id }) }, drawn(each, page.style, status.settings))),
      html("td.number.length", count(each.length)),
      html("td.number.support", count(each.support)),
      html("td.trend", sparkline(supportsOf(page, each))),
    );
  show(byId("rows"), page.rows.map(row));

  const { offset, rows, matching, total } = page;
  const advice = total ? "No pattern matches the search." : "No patterns at this support yet.";
  show(byId("no-rows"), answer.error ?? advice);
  byId("no-rows").hidden = rows.length > 0;
  const among = matching < total ? `${count(matching)} matching, of ` : "";
  const range = `${count(offset + 1)}–${count(offset + rows.length)} of ${among}`;
  show(byId("range"), rows.length > 0 && range + counted(total, view().bias ? "grammar" : "pattern"));
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + rows.length >= matching;
  showControls(status);
}

export function showControls(status) {
  const { stream, bias, min_support: previewed, reverse } = view();
  const own = Math.max(1, bias ? status.bias_threshold : status.threshold);
  for (const header of headers) {
    const isRising = (header.dataset.order === "pattern") !== Boolean(reverse);
    const direction = isRising ? "ascending" : "descending";
    header.setAttribute("aria-sort", header.dataset.order === orderOf() ? direction : "none");
  }
  byId("preview").hidden = !previewed;
  const isBusy = byId("table").getAttribute("aria-busy") === "true";
  show(
    byId("preview-text"),
    html("strong", isBusy ? "Mining a preview… " : `Preview: ${count(page.total ?? 0)} at this support. `),
    `The stream stays at ${count(own)}. To change it: `,
    html("code", `motifd set ${stream} --min-support ${previewed}`),
  );
  if (pending) return; // the reader is ahead of the address
  if (search.value !== (view().search ?? "")) search.value = view().search ?? "";
  if (!previewed || scale.of !== `${stream}/${bias}`) {
    const lowest = bias ? Math.ceil(own / GRAMMAR_REACH) : Math.min(2, own);
    scale = { of: !isBusy && `${stream}/${bias}`, lowest, highest: Math.max(4 * own, page.highest) };
  }
  const support = Number(previewed ?? own);
  if (document.activeElement !== threshold) threshold.value = support;
  if (supportAt(slider.valueAsNumber) !== support) slider.value = stepAt(support);
  slider.setAttribute("aria-valuetext", count(support));
}

// The slider is logarithmic.
const ratio = () => scale.highest / scale.lowest;
const supportAt = (step) => Math.round(scale.lowest * ratio() ** (step / SLIDER_STEPS));
const stepAt = (support) => (SLIDER_STEPS * Math.log(support / scale.lowest)) / Math.log(ratio());

function adjustSoon(changes) {
  clearTimeout(pending?.timer);
  const all = { ...pending?.all, ...changes, offset: null };
  const timer = setTimeout(() => {
    pending = null;
    adjust(all);
  }, TYPING_MILLISECONDS);
  pending = { all, timer };
}

export function moveFocus(step) {
  const links = [...byId("rows").querySelectorAll("a")];
  const focused = links.indexOf(document.activeElement);
  const at = focused < 0 ? links.findIndex((link) => link.closest("[aria-current]")) : focused;
  const link = links[Math.max(0, Math.min(at + step, links.length - 1))];
  link?.focus();
  if (link && view().id) adjust({ id: link.closest("tr").dataset.key });
}

search.addEventListener("input", () => adjustSoon({ search: search.value }));
slider.addEventListener("input", () => {
  threshold.value = supportAt(slider.valueAsNumber);
  adjustSoon({ min_support: threshold.value });
});
// Not on each key: on the way to 100, a preview of 1 would be mined.
threshold.addEventListener("change", () => {
  if (threshold.reportValidity()) adjustSoon({ min_support: threshold.valueAsNumber });
});
byId("end-preview").addEventListener("click", () => adjust({ min_support: null, offset: null }));

for (const header of headers) {
  header.addEventListener("click", () => {
    const { order } = header.dataset;
    adjust({ order, reverse: order === orderOf() && !view().reverse, offset: null });
  });
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    adjust({ offset: Math.max(0, page.offset + step * page.size) });
    search.scrollIntoView({ block: "nearest" });
  });
}
byId("rows").addEventListener("click", ({ target }) => {
  if (!target.closest("a")) target.closest("tr")?.querySelector("a").click();
});
