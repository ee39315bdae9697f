// Requests to the server. Their addresses are relative, so they carry the token.

const PATIENCE = 60_000;

export class Offline extends Error {}

async function request(path, options) {
  const signal = AbortSignal.timeout(PATIENCE);
  const response = await fetch(`api/${path}`, { signal, ...options }).catch(() => null);
  const isOffline = !response || response.status === 403;
  document.querySelector("#offline").hidden = !isOffline;
  if (isOffline) throw new Offline("The server doesn't answer.");
  const body = await response.json().catch(() => undefined);
  // A reply that breaks off is as good as none.
  if (response.ok && body === undefined) throw new Offline("The server's reply broke off.");
  if (!response.ok) {
    const error = new Error(body?.error ?? "The server had a fault. Its terminal has the details.");
    throw Object.assign(error, { status: response.status, problems: body?.problems });
  }
  return body;
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return request(`${path}?${new URLSearchParams(given)}`);
}

export const post = (path, body, options) =>
  request(path, { method: "POST", body: JSON.stringify(body), ...options });

/** An id that the page chooses, by which the server knows a request that is sent twice. */
export const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(8))]
    .map((n) => n.toString(16).padStart(2, "0"))
    .join("");

/** Calls `work` now and then again and again, while the tab is seen and the view is shown. */
export async function every(milliseconds, work, signal) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) await work();
    } catch (error) {
      if (!(error instanceof Offline)) reportError(error);
    }
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}

/** Follows the view of a run. A hidden tab lets go, since a browser has few connections to spare. */
export function follow(id, { onUpdate, onRest, onFault }, signal) {
  let source;
  let after = 0;
  let isOver = false;
  function connect() {
    source?.close();
    if (isOver || signal.aborted || document.hidden) return;
    source = new EventSource(`api/view?${new URLSearchParams({ id, after })}`);
    source.onmessage = ({ data }) => {
      const update = JSON.parse(data);
      after = update.seq;
      onUpdate(update);
    };
    source.addEventListener("rest", ({ data }) => {
      const rest = JSON.parse(data);
      if ((isOver = rest.is_final)) source.close();
      onRest(rest);
    });
    source.addEventListener("fault", ({ data }) => {
      isOver = true;
      source.close();
      onFault(JSON.parse(data));
    });
    source.onerror = () => {
      source.close();
      setTimeout(connect, 2000);
    };
  }
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}
