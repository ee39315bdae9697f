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
};

export const toneOf = (status) => TONES[status] ?? "plain";
export const spoken = (status) => status[0] + status.slice(1).toLowerCase().replace("_", " ");
export const badge = (status) => h(`span.badge.${toneOf(status)}`, spoken(status));
export const dot = (status) =>
  h(`span.dot.${toneOf(status)}`, { role: "img", "aria-label": spoken(status) });
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const dollars = (usd) => `$${usd.toFixed(usd && usd < 1 ? 4 : 2)}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  const text = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return h("time", { datetime: date.toISOString() }, text);
}

/** Any JSON value, in full: an object as a table of its fields, and an array as a list. */
export function value(data) {
  if (data === null || typeof data !== "object") {
    const isText = typeof data === "string" && data !== "";
    return h(isText ? "span.text" : "span.literal", isText ? data : JSON.stringify(data));
  }
  if (!Object.keys(data).length) return h("span.literal", JSON.stringify(data));
  if (Array.isArray(data))
    return h(
      "ol.items",
      data.map((item) => h("li", value(item))),
    );
  // The server sends as pairs an object whose keys JavaScript would sort.
  return facts((data.$pairs ?? Object.entries(data)).map(([name, field]) => [name, value(field)]));
}

export const facts = (rows) =>
  h(
    "dl.facts",
    rows.filter(Boolean).map(([name, content]) => [h("dt", name), h("dd", content)]),
  );
