// Every step of the tree on one clock, with each kind of time apart from the time in code.
import { h } from "../parts/dom.js";
import { dot, duration, toneOf } from "../parts/words.js";
import { callsOf, isPlanner, statusOf, stepsOf } from "./tree.js";

/** Each kind of time, and its name. Where they overlap, the later kind is the one that counts. */
const KINDS = { code: "code", tool: "tool", child: "subagent", question: "person", model: "model" };

/** A step's tries as code, then its calls, in the order of `KINDS`. */
function spans(step, now) {
  const tries = isPlanner(step) ? [] : step.tries.map((each) => ({ ...each, kind: "code" }));
  const all = [...tries, ...callsOf(step)].map((each) => ({ ...each, ended: each.ended ?? now }));
  return Object.keys(KINDS).map((kind) => all.filter((each) => each.kind === kind));
}

/** The seconds that some spans cover. Where they overlap, they count once. */
function covered(parts) {
  let [total, reached] = [0, 0];
  for (const { began, ended } of parts.toSorted((a, b) => a.began - b.began)) {
    total += Math.max(0, ended - Math.max(began, reached));
    reached = Math.max(reached, ended);
  }
  return total;
}

/** The time of each kind, the tokens and the cost of some steps, summed. */
export function usage(steps, now) {
  const sum = { tokens: 0, usd: 0, isUnpriced: false };
  for (const layers of steps.map((step) => spans(step, now))) {
    const from = (at) => covered(layers.slice(at).flat());
    Object.keys(KINDS).forEach((kind, at) => {
      sum[kind] = (sum[kind] ?? 0) + Math.max(0, from(at) - from(at + 1));
    });
    for (const { data } of layers.at(-1)) {
      sum.tokens += data.tokens ?? 0;
      sum.usd += data.usd ?? 0;
      sum.isUnpriced ||= data.usd === null;
    }
  }
  return sum;
}

export function timeline({ tree, now, isCutOff, step: selected, choose }) {
  const percent = (seconds) => `${(100 * seconds) / (now || 1)}%`;
  const bar = ({ kind, began, ended, status }) =>
    h(`i.${KINDS[kind]}.${toneOf(status)}`, {
      style: { left: percent(began), width: percent(ended - began) },
    });
  function row(step, depth) {
    const parts = spans(step, now).flat();
    return h(
      "button.row",
      {
        "data-key": `${step.parent.id} ${step.id}`,
        "aria-pressed": `${step === selected}`,
        onclick: () => choose(step.parent, step),
      },
      h(
        "span.label.mono",
        { style: { paddingLeft: `${depth * 14}px` } },
        dot(isPlanner(step) ? "PLANNER" : statusOf(step, isCutOff)),
        step.name,
      ),
      h("span.track", parts.map(bar)),
      h("span.quiet", duration(covered(parts))),
    );
  }
  const rowsOf = (run, depth) =>
    stepsOf(run)
      .filter((step) => !isPlanner(step) || callsOf(step).length)
      .flatMap((step) => [
        row(step, depth),
        ...step.children.flatMap((child) => rowsOf(child, depth + 1)),
      ]);
  const rows = rowsOf(tree.root, 0);
  if (!rows.length) return h("p.body.quiet", "No step has started.");
  const axis = h(
    "span.axis",
    [0, 0.5, 1].map((share) => h("span", duration(now * share))),
  );
  return [h("div.row.quiet", { "aria-hidden": "true" }, h("span"), axis), rows];
}

export const timelineLegend = () =>
  h("ul.legend", ...Object.values(KINDS).map((name) => h(`li.${name}`, name)));
