// The list of streams, the chosen one's heading, and its alerts.

import { smoothed, sparkline } from "./charts.js";
import { byId, html, show } from "./dom.js";
import { drawn } from "./patterns.js";
import { address, changed, view } from "./state.js";
import { ago, count, counted, facts, roughly } from "./words.js";

const rateOf = (samples) => `${roughly(smoothed(samples, 1)[0][1])}/s`;

export function showStreams({ streams, rates }) {
  const length = Math.max(...Object.values(rates).map((samples) => samples.length), 0);
  const entry = ({ stream, records, alerts, fault }) => {
    const raised = Object.values(alerts).reduce((sum, each) => sum + each, 0);
    const link = html(
      "a.stream",
      { href: address({ stream }), "aria-current": stream === view().stream && "page" },
      html("strong", stream),
      sparkline(smoothed(rates[stream], length)),
      html(
        "small",
        `${roughly(records)} records`,
        fault && html("span.flag", "stopped"),
        raised > 0 && html("span.flag", counted(raised, "alert")),
      ),
      html("small.rate", { title: "Records a second" }, rateOf(rates[stream])),
    );
    return html("li", { "data-key": stream }, link);
  };
  const before = byId("streams").querySelector("[aria-current]");
  show(byId("streams"), streams.map(entry));
  const current = byId("streams").querySelector("[aria-current]");
  if (current !== before) current.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function showHeading(status, samples) {
  const { stream, settings, biases } = status;
  const bias = biases[view().bias];
  const window = settings.window ?? "everything";
  show(byId("stream-name"), stream);
  show(
    byId("facts"),
    facts({
      Rate: rateOf(samples),
      Records: count(status.records),
      Sequences: status.sequences !== status.records && count(status.sequences),
      Rejected: status.rejected && count(status.rejected),
      Window: typeof window === "number" ? `last ${count(window)}` : window,
      Tokens: settings.symbols?.join(", ") ?? settings.tokens ?? "words",
      Key: settings.key,
    }),
  );
  const fault = status.fault ?? bias?.error;
  byId("fault").hidden = !fault;
  show(byId("fault"), fault);

  const tab = (name, title, { patterns, lag }) =>
    html(
      "a",
      {
        href: address({ stream, bias: name }),
        "aria-current": name === view().bias && "page",
        title: lag > 0 && `${counted(lag, "record")} behind`,
      },
      title,
      html("span.tally", count(patterns)),
    );
  const tabs = Object.entries(biases).map(([name, each]) => tab(name, name, each));
  show(byId("results"), tab(undefined, "Maximal patterns", status), tabs);
}

export function alertEvidence({ kind, bias, time, rate_before: before, rate_now: now, rate_unit: unit }) {
  return [
    html("span.kind", kind),
    html("small", bias && `${bias} · `, ago(time)),
    html("small.rates", `${roughly(before)} → ${roughly(now)} ${unit}`),
  ];
}

export function showAlerts({ alerts = [] }, settings) {
  const entry = (alert) => {
    const { stream, bias, id } = alert;
    const isHere = (bias ?? undefined) === view().bias;
    const href = isHere ? changed({ id }) : address({ stream, bias, id });
    const card = html(
      `${alert.whole_stream ? "div" : "a"}.alert.${alert.kind}`,
      { href: !alert.whole_stream && href, title: alert.summary },
      alertEvidence(alert),
      alert.whole_stream ? html("span.pattern", "The whole stream") : drawn(alert, null, settings),
    );
    return html("li", { "data-key": `${stream}/${alert.number}` }, card);
  };
  show(byId("alerts"), alerts.map(entry));
  byId("no-alerts").hidden = alerts.length > 0;
}
