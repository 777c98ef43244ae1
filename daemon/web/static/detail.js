// One pattern: its history, and the records behind it.

import { chart, supportsOf } from "./charts.js";
import { byId, html, show } from "./dom.js";
import { drawn } from "./patterns.js";
import { view } from "./state.js";
import { alertEvidence } from "./streams.js";
import { ago, count, counted, facts } from "./words.js";

export function showDetail(found, settings) {
  if (found.lost) return;
  byId("detail").setAttribute("aria-busy", false);
  show(byId("detail-title"), view().bias ? `Grammar · ${view().bias}` : "Pattern");
  if (found.error) return show(byId("detail-body"), html("p.notice", found.error));
  const seen = found.history[found.id] ?? found.alert ?? {};
  const [first, last] = [seen.first_seen, found.last_seen ?? seen.last_seen];
  const hasDeletions = found.length > 0 && !found.style && found.text?.includes(" ≠ ");
  show(
    byId("detail-body"),
    html("p.subject", drawn(found, found.style, settings)),
    html(
      "dl.facts",
      facts({
        Support: count(found.support),
        Length: count(found.length),
        [seen === found.alert ? "First seen" : "First listed"]: first && ago(first),
        "Last seen": last && ago(last),
      }),
    ),
    html("div", found.alert && lastAlert(found.alert, found.passages.length > 0)),
    html("div", !found.listed && html("p.notice", whyUnlisted())),
    html("h3", "Support over time"),
    html("div", chart(supportsOf(found, { ...found, support: found.listed ? found.support : 0 }))),
    html("div", found.productions && productions(found.productions)),
    html("h3", "Newest records"),
    html("div", hasDeletions && html("p.notice", "Found by its tokens: the deletions are not checked.")),
    html("ol.passages", found.passages.map(passage)),
    !found.passages.length && html("p.empty", found.problem ? `None can be shown: ${found.problem}.` : "None is left in the window."),
  );
}

function lastAlert(alert, hasRecords) {
  const example = !hasRecords && alert.example && html("div.record", html("p", alert.example));
  return html(`div.alert.${alert.kind}`, alertEvidence(alert), example);
}

function whyUnlisted() {
  const longer = view().bias ? "a more specific grammar" : "a longer pattern";
  return `Not in the table now: it is too rare, too short, or part of ${longer}.`;
}

function productions(lines) {
  return html("details", html("summary", "The whole grammar"), html("pre", lines.join("\n")));
}

function passage(lines) {
  return html("li", { "data-key": lines[0].number }, lines.map(record));
}

function record({ number, skipped, pieces, fields }) {
  const field = ([name, value]) => [html("span", html("b", name), " ", value), " "];
  return [
    skipped > 0 && html("small.skipped", `⋮ ${counted(skipped, "record")} between`),
    html(
      "div.record",
      { title: `Record ${count(number)}` },
      html("p", pieces.map((piece, index) => (index % 2 ? html("mark", piece) : piece))),
      html("small", fields.map(field)),
    ),
  ];
}
