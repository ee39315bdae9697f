// The head of a run's page: its totals, and how it ended or why it can't go on.
import { fold, h } from "../parts/dom.js";
import { dollars, duration, moment, spoken, toneOf, value } from "../parts/words.js";
import { stepsOf } from "./tree.js";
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

export function outcome({ run, isCutOff }, picture, pointAt) {
  if (isCutOff) {
    return h(
      "div.notice.wait",
      h("h2", "The process that drove this run has gone"),
      "Resume it to go on from its last event.",
    );
  }
  if (!run.stop || run.status === "WAITING") return null;
  if (run.status === "COMPLETED") {
    const results = (run.stop.result?.values ?? []).filter(Boolean);
    const result = (id) => value(run.values.find((held) => held.id === id).record.data);
    const shown = results.length ? results.map(result) : "It has no result.";
    return h(
      "div.notice.good",
      fold(`${run.id} result`, h("h2", `Result of ${run.agent}`), h("div.result", shown), true),
    );
  }
  const { headline, notes = [], advice = [], explanation, error } = run.stop;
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
    [...notes, ...advice].map((line) => h("p.text", line)),
    // An older journal has only the whole text.
    explanation !== headline &&
      fold("account", "The whole account", h("pre", explanation), !headline),
    error?.traceback && fold("traceback", "Traceback", h("pre", error.traceback)),
  );
}
