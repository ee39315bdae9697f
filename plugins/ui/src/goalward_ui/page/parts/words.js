// Numbers, times, statuses and values, as people read them.
import { h } from "./dom.js";

const TONES = {
  RUNNING: "busy",
  COMPLETED: "good",
  WAITING: "wait",
  OVER_BUDGET: "wait",
  CUT_OFF: "wait",
  STUCK: "bad",
  FAILED: "bad",
  UNAVAILABLE: "bad",
  DECLINED: "bad",
  EXPIRED: "bad",
};

export const toneOf = (status) => TONES[status] ?? "plain";
export const spoken = (status) => status[0] + status.slice(1).toLowerCase().replace("_", " ");
export const badge = (status) => h(`span.badge.${toneOf(status)}`, spoken(status));
export const dot = (status) =>
  h(`span.dot.${toneOf(status)}`, { role: "img", "aria-label": spoken(status) });
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const dollars = (usd) => `$${usd.toFixed(usd && usd < 1 ? 4 : 2)}`;

/** A cost or a limit, without the tail that floating point leaves. */
export const amount = (n) =>
  n.toLocaleString(
    "en",
    Math.abs(n) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 },
  );

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** A time in full, or some words for it that give it in full when pointed at. */
export function moment(seconds, words) {
  const date = new Date(seconds * 1000);
  const text = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return h("time", { datetime: date.toISOString(), title: words && text }, words ?? text);
}

/** Such as "3 hours ago". It rounds towards now, so a deadline is never nearer than it says. */
export function relative(seconds) {
  const ahead = seconds - Date.now() / 1000;
  const units = [
    ["day", 86400, 2],
    ["hour", 3600, 2],
    ["minute", 60, 1],
  ];
  const [unit, length] = units.find(([, each, least]) => Math.abs(ahead) >= each * least) ?? [];
  if (!unit) return ahead > 1 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(ahead / length), unit);
}

/** The mark of a plan's step that can't be undone. */
export const noReturn = (plan, at) =>
  plan?.irreversible?.includes(at) && h("span.soon", " · no return");

/** What a run has used of each limit of its budget. */
export const spending = (limits) =>
  facts(
    limits.map(({ name, used, limit, is_spent }) => [
      name,
      [`${amount(used)} used of ${amount(limit)} `, is_spent && h("span.badge.wait", "spent")],
    ]),
  );

/** Any JSON value, in full: an object as a table of its fields, and an array as a list. */
export const value = (data) => upTo(Infinity, data);

/** The same, but a long list has only its start, until the reader asks for the rest. */
export const glimpse = (data) => upTo(100, data);

function upTo(most, data) {
  if (data === null || typeof data !== "object") {
    const isText = typeof data === "string" && data !== "";
    return h(isText ? "span.text" : "span.literal", isText ? data : JSON.stringify(data));
  }
  if (!Object.keys(data).length) return h("span.literal", JSON.stringify(data));
  if (Array.isArray(data)) {
    const rows = (items) => items.map((item) => h("li", upTo(most, item)));
    const onclick = () => rest.replaceWith(...rows(data.slice(most)));
    const rest =
      data.length > most &&
      h("li", h("button.chip", { onclick }, `Show all ${amount(data.length)}`));
    return h("ol.items", rows(data.slice(0, most)), rest);
  }
  // The server sends as pairs an object whose keys JavaScript would sort.
  return facts(
    (data.$pairs ?? Object.entries(data)).map(([name, field]) => [name, upTo(most, field)]),
  );
}

export const facts = (rows) =>
  h(
    "dl.facts",
    rows.filter(Boolean).map(([name, content]) => [h("dt", name), h("dd", content)]),
  );
