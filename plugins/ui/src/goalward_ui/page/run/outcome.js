// The head of a run's page: its totals, and how it ended or why it can't go on.
import { fold, h } from "../parts/dom.js";
import { dollars, duration, glimpse, moment, spending, spoken, toneOf } from "../parts/words.js";
import { callsOf, stepsOf } from "./tree.js";
import { usage } from "./timeline.js";

export function totals({ tree, now }) {
  const runs = [...tree.runs.values()];
  const used = usage(runs.flatMap(stepsOf), now);
  const cost = used.isUnpriced
    ? used.usd
      ? `${dollars(used.usd)} + unpriced`
      : "No price"
    : dollars(used.usd);
  return Object.entries({
    Started: moment(tree.root.at),
    "Working time": duration(now),
    "In models": duration(used.model),
    "In tools": duration(used.tool),
    "In code": duration(used.code),
    Steps: runs.reduce((count, run) => count + run.steps.length, 0),
    Tokens: used.tokens.toLocaleString("en"),
    Cost: cost,
  }).map(([name, content]) => h("div", h("dt", name), h("dd", content)));
}

export function outcome({ tree, run, isCutOff }, picture, pointAt) {
  if (isCutOff) {
    return h(
      "div.notice.wait",
      h("h2", "The process that drove this run has gone"),
      "Resume it to go on from its last event.",
    );
  }
  if (!run.stop) return null;
  if (run.status === "WAITING") return waits(run);
  if (run.status === "COMPLETED") {
    const results = (run.stop.result?.values ?? []).filter(Boolean);
    const result = (id) => glimpse(run.values.find((held) => held.id === id).record.data);
    const shown = results.length ? results.map(result) : "It has no result.";
    return h(
      "div.notice.good",
      fold(`${run.id} result`, h("h2", `Result of ${run.agent}`), h("div.result", shown), true),
    );
  }
  const { headline, notes = [], effects = [], explanation, error } = run.stop;
  // A subagent's advice is for whoever starts it, and only the root can be given anything.
  const isRoot = run === tree.root;
  const advice = isRoot ? (run.stop.advice ?? []) : [];
  const account = isRoot
    ? explanation
    : [headline, ...(run.stop.causes ?? []).map(indented)].join("\n");
  const roots = picture?.causes.filter((cause) => cause.is_root) ?? [];
  const cause = ({ text, about }) =>
    h(
      "li",
      h("span.text", text),
      " ",
      h("button.chip", { onclick: () => pointAt(about[0]) }, "Show"),
    );
  return h(
    `div.notice.${toneOf(run.status)}`,
    h("h2", headline ?? `${run.agent}: ${spoken(run.status).toLowerCase()}`),
    roots.length > 0 && h("ul.causes", roots.map(cause)),
    [...notes, ...effects, ...advice].map((line) => h("p.text", line)),
    picture?.spending && spending(picture.spending),
    !isRoot && h("p", `This is a subagent. Its inputs come from ${run.parent.parent.agent}.`),
    h("p.quiet", "Stopped at ", moment(run.stopped_at)),
    // An older journal has only the whole text.
    explanation !== headline &&
      fold("account", "The whole account", h("pre", headline ? account : explanation), !headline),
    error?.traceback && fold("traceback", "Traceback", h("pre", error.traceback)),
  );
}

const indented = ({ depth = 1, text }) => "  ".repeat(depth) + text;

/** A run's timers and signals, and what it holds meanwhile. Its questions have cards. */
function waits(run) {
  const isAwaited = ({ kind, ended }) => ended === null && (kind === "timer" || kind === "signal");
  const line = ({ parent, data: { signal, until } }) =>
    h(
      "p.text",
      `${parent.parent.name} waits`,
      signal && ` for the signal ${signal}`,
      until && [" until ", moment(Date.parse(until) / 1000)],
      ".",
    );
  const held = (run.stop.effects ?? []).map((text) => h("p.text", text));
  const lines = [...run.steps.flatMap(callsOf).filter(isAwaited).map(line), ...held];
  return lines.length > 0 && h("div.notice.wait", lines);
}
