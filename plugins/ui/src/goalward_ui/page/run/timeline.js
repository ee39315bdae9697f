// Every step of the tree on one clock, with the time in models apart from the time in code.
import { h } from "../parts/dom.js";
import { dot, duration } from "../parts/words.js";
import { statusOf, stepsOf } from "./journal.js";

const modelCalls = (step) =>
  step.calls.filter(({ kind }) => ["model", "streaming", "unfinished"].includes(kind));

/** The parts of a step's time that are not its own code's. */
function spans(step, now) {
  const of =
    (kind) =>
    ({ start, end }) => ({ kind, start, end: end ?? step.end ?? now });
  return [
    ...step.children.map(of("child")),
    ...step.waits.map(of("wait")),
    ...modelCalls(step).map(of("model")),
  ];
}

/** The seconds that some spans cover. Where they overlap, they count once. */
function covered(parts) {
  let [total, reached] = [0, 0];
  for (const { start, end } of parts.toSorted((a, b) => a.start - b.start)) {
    total += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

/** The time, tokens and cost of some steps, summed. */
export function usage(steps, now) {
  const sum = { model: 0, code: 0, tokens: 0, usd: 0, isUnpriced: false };
  for (const step of steps) {
    const parts = spans(step, now);
    sum.model += covered(parts.filter(({ kind }) => kind === "model"));
    if (step !== step.run.planning)
      sum.code += Math.max(0, (step.end ?? now) - step.start - covered(parts));
    for (const call of modelCalls(step)) {
      sum.tokens += call.tokens ?? 0;
      sum.usd += call.usd ?? 0;
      sum.isUnpriced ||= call.usd === null;
    }
  }
  return sum;
}

export function timeline({ journal, now, isCutOff, step: selected, choose }) {
  const percent = (seconds) => `${(100 * seconds) / (now || 1)}%`;
  const bar = ({ kind, start, end }) =>
    h(`i.${kind}`, { style: { left: percent(start), width: percent(end - start) } });
  function row(step, depth) {
    const isPlanner = step === step.run.planning;
    const end = step.end ?? now;
    return h(
      "button.row",
      {
        "data-key": `${step.run.id} ${step.id}`,
        "aria-pressed": `${step === selected}`,
        onclick: () => choose(step.run, step),
      },
      h(
        "span.label.mono",
        { style: { paddingLeft: `${depth * 14}px` } },
        dot(isPlanner ? "PLANNER" : statusOf(step, isCutOff)),
        step.name,
      ),
      h(
        "span.track",
        !isPlanner && bar({ kind: "code", start: step.start, end }),
        spans(step, now).map(bar),
      ),
      h("span.quiet", duration(isPlanner ? usage([step], now).model : end - step.start)),
    );
  }
  const rowsOf = (run, depth) =>
    stepsOf(run)
      .filter((step) => step !== run.planning || step.calls.length)
      .flatMap((step) => [
        row(step, depth),
        ...step.children.flatMap((child) => rowsOf(child, depth + 1)),
      ]);
  const rows = rowsOf(journal.root, 0);
  if (!rows.length) return h("p.body.quiet", "No step has started.");
  const axis = h(
    "span.axis",
    [0, 0.5, 1].map((share) => h("span", duration(now * share))),
  );
  return [h("div.row.quiet", { "aria-hidden": "true" }, h("span"), axis), rows];
}

export const timelineLegend = () =>
  h(
    "ul.legend",
    h("li.code", "code"),
    h("li.model", "model"),
    h("li.child", "subagent"),
    h("li.wait", "person"),
  );
