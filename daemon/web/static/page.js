// Ties the parts of the page to the daemon, the address and the keyboard.

import { showDetail } from "./detail.js";
import { byId, show } from "./dom.js";
import { adjust, follow, updates, view } from "./state.js";
import { showAlerts, showHeading, showStreams } from "./streams.js";
import { moveFocus, showControls, showTable } from "./table.js";

let overview = { streams: [], rates: {} };
let trouble = null;
let table = null;

const chosen = () => overview.streams.find(({ stream }) => stream === view().stream);
const asking = (...names) => (chosen() ? Object.fromEntries(names.map((n) => [n, view()[n]])) : null);
const whileChosen = (render) => (answer) => chosen() && render(answer, chosen());
const markBusy = (id) => () => byId(id).setAttribute("aria-busy", true);

const RESULT = ["stream", "bias", "min_support"];
const followers = [
  follow(
    "api/patterns",
    () => asking(...RESULT, "search", "order", "reverse", "offset"),
    whileChosen((answer, status) => showTable((table = answer), status)),
    () => {
      table = null;
      markBusy("table")();
    },
  ),
  follow(
    "api/alerts",
    () => asking("stream"),
    whileChosen((answer, { settings }) => answer.lost || showAlerts(answer, settings)),
  ),
  follow(
    "api/pattern",
    () => (view().id ? asking(...RESULT, "id") : null),
    whileChosen((answer, { settings }) => showDetail(answer, settings)),
    markBusy("detail"),
  ),
];

function showAll() {
  const status = chosen();
  if (!status && overview.streams.length) {
    return location.replace(`#stream=${overview.streams[0].stream}`);
  }
  byId("welcome").hidden = Boolean(status);
  byId("board").hidden = !status;
  byId("detail").hidden = !view().id;
  document.title = status ? `${status.stream} · motifd` : "motifd";
  followers.forEach((reconsider) => reconsider());
  if (!status) return;
  showStreams(overview);
  showHeading(status, overview.rates[status.stream]);
  showControls(status);
}

function showHealth() {
  const [state, text] = trouble ? ["bad", trouble] : updates.paused ? ["", "paused"] : ["good", "live"];
  byId("health").className = state;
  show(byId("health"), text);
  show(byId("pause"), updates.paused ? "Resume" : "Pause");
}

function togglePause() {
  updates.paused = !updates.paused;
  showHealth();
}

function closeDetail() {
  byId("rows").querySelector("[aria-current] a")?.focus();
  adjust({ id: null });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const isInRows = byId("rows").contains(target);
  const actions = target.matches("input:not([type=range])")
    ? { ArrowDown: target === byId("search") && (() => moveFocus(1)) }
    : {
        "/": () => byId("search").select(),
        j: () => moveFocus(1),
        k: () => moveFocus(-1),
        p: togglePause,
        Escape: closeDetail,
        ArrowDown: isInRows && (() => moveFocus(1)),
        ArrowUp: isInRows && (() => moveFocus(-1)),
      };
  if (actions[key]) {
    event.preventDefault();
    actions[key]();
  }
}

addEventListener("hashchange", () => {
  const isOpening = byId("detail").hidden && view().id;
  showAll();
  if (table && chosen()) showTable(table, chosen());
  if (isOpening) byId("detail").focus({ preventScroll: true });
});
addEventListener("keydown", onKey);
byId("pause").addEventListener("click", togglePause);
byId("close").addEventListener("click", closeDetail);

follow("api/streams", () => ({}), (answer) => {
  trouble = answer.error ?? answer.trouble;
  showHealth();
  if (answer.error) return;
  overview = answer;
  showAll();
})();
