// Requests to the server. Their addresses are relative, so they carry the token.

class Offline extends Error {}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const isOffline = !response || response.status === 403;
  document.querySelector("#offline").hidden = !isOffline;
  if (isOffline) throw new Offline("The server doesn't answer.");
  const fault = { error: "The server had a fault. Its terminal has the details." };
  const body = await response.json().catch(() => fault);
  if (!response.ok) throw new Error(body.error, { cause: response.status });
  return body;
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return request(`${path}?${new URLSearchParams(given)}`);
}

export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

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
