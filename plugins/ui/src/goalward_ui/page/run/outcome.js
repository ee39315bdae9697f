// The head of a run's page: its totals, and how it ended or why it can't go on.
import { fold, h } from "../parts/dom.js";
import { dollars, duration, moment, toneOf, value } from "../parts/words.js";
import { stepsOf } from "./journal.js";
import { usage } from "./timeline.js";

export function totals({ journal, now }) {
  const runs = [...journal.runs.values()];
  const used = usage(runs.flatMap(stepsOf), now);
  const cost = used.isUnpriced
    ? used.usd
      ? `${dollars(used.usd)} + unpriced`
      : "No price"
    : dollars(used.usd);
  return Object.entries({
    Started: moment(journal.root.at),
    "Working time": duration(now),
    "In models": duration(used.model),
    "In code": duration(used.code),
    Steps: runs.reduce((count, run) => count + run.attempts.size, 0),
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
    const results = (run.stop.result?.values ?? [])
      .map((id) => run.board.get(id) ?? run.handed[id])
      .filter(Boolean);
    const shown = results.length ? results.map(({ data }) => value(data)) : "It has no result.";
    return h(
      "div.notice.good",
      fold(`${run.id} result`, h("h2", `Result of ${run.agent}`), h("div.result", shown), true),
    );
  }
  const [headline, ...rest] = run.stop.explanation.split("\n");
  const roots = picture?.causes.filter((cause) => cause.is_root) ?? [];
  const cause = ({ text, about }) =>
    h(
      "li",
      h("span.text", text),
      " ",
      h("button.chip", { onclick: () => pointAt(about[0]) }, "Show"),
    );
  const advice = rest.filter((line) => !line.startsWith(" "));
  const { traceback } = run.stop.error ?? {};
  return h(
    `div.notice.${toneOf(run.status)}`,
    h("h2", headline),
    roots.length
      ? [
          h("ul.causes", roots.map(cause)),
          advice.map((line) => h("p", line)),
          fold("account", "The whole account", h("pre", run.stop.explanation)),
        ]
      : rest.length > 0 && h("pre", rest.join("\n")),
    traceback && fold("traceback", "Traceback", h("pre", traceback)),
  );
}
