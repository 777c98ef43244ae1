// What the reader is looking at lives in the address, so a view can be bookmarked or sent on.

const POLL_MILLISECONDS = 1000;

export const view = () =>
  Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, each]) => each));

const encoded = (values) => new URLSearchParams(Object.entries(values).filter(([, each]) => each));

/** The address of a view. `changed` starts from the present one. */
export const address = (values) => `#${encoded(values)}`;
export const changed = (changes) => address({ ...view(), ...changes });

/** Change the view without a step in the browser's history. */
export function adjust(changes) {
  location.replace(changed(changes));
}

export const updates = { paused: false };

/**
 * Keep asking the daemon, one request at a time, and at once when `question()` changes.
 * `question` gives the query, or null for none. `render` gets {error} if the daemon refuses
 * and {error, lost} if it is silent. Returns a function that looks at the question again.
 */
export function follow(path, question, render, onChange = () => {}) {
  let asked, timer, request;

  async function ask() {
    clearTimeout(timer);
    request?.abort();
    if (asked === null) return;
    const { signal } = (request = new AbortController());
    const answer = await fetch(asked, { signal })
      .then((response) => response.json())
      .catch(() => ({ error: "cannot reach the daemon", lost: true }));
    if (signal.aborted) return;
    wait();
    render(answer);
  }

  function wait() {
    const isWatched = () => !updates.paused && !document.hidden;
    const toNextTick = POLL_MILLISECONDS - (Date.now() % POLL_MILLISECONDS); // all parts in step
    timer = setTimeout(() => (isWatched() ? ask() : wait()), toNextTick + 10);
  }

  function reconsider() {
    const query = question();
    // From the origin, since fetch refuses an address that holds a password.
    const url = query && new URL(`${path}?${encoded(query)}`, location.origin + location.pathname).href;
    if (url === asked) return;
    asked = url;
    onChange();
    ask();
  }

  return reconsider;
}
