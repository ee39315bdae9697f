// Every step of the tree on one clock, with each kind of time apart from the time in code.
import { h } from "../parts/dom.js";
import { dot, duration, spoken, toneOf } from "../parts/words.js";
import { counts, isCrowd } from "./children.js";
import { callsOf, isPlanner, isWithin, statusOf, stepsOf } from "./tree.js";

/** Each kind of time, and its name. Where they overlap, the later kind is the one that counts. */
const KINDS = {
  code: "code",
  undo: "undo",
  tool: "tool",
  child: "subagent",
  timer: "timer",
  signal: "signal",
  question: "person",
  model: "model",
};

/** A step's tries as code, then its calls, in the order of `KINDS`. */
function spans(step, now) {
  const own = step.undoes ? "undo" : "code";
  const tries = isPlanner(step) ? [] : step.tries.map((each) => ({ ...each, kind: own }));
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

export function timeline({ tree, now, isCutOff, run: shown, step: selected, choose }) {
  const percent = (seconds) => `${(100 * seconds) / (now || 1)}%`;
  const bar = ({ kind, began, ended, status }) =>
    h(`i.${KINDS[kind]}.${toneOf(status)}`, {
      style: { left: percent(began), width: percent(ended - began) },
      title: `${KINDS[kind]}: ${spoken(status).toLowerCase()}`,
    });
  const row = (attributes, depth, label, track, last) =>
    h(
      "button.row",
      attributes,
      h("span.label.mono", { style: { paddingLeft: `${depth * 14}px` } }, label),
      track,
      h("span.quiet", last),
    );
  function stepRow(step, depth) {
    const parts = spans(step, now).flat();
    const bars = isCrowd(step) ? merged(parts) : parts;
    const status = isPlanner(step) ? "PLANNER" : statusOf(step, isCutOff);
    const attributes = {
      "data-key": `${step.parent.id} ${step.id}`,
      "aria-pressed": `${step === selected}`,
      onclick: () => choose(step.parent, step),
    };
    const label = [dot(status), step.is_undone ? h("s", step.name) : step.name];
    const track = h(
      "span.lane",
      h("span.track", bars.map(bar)),
      isCrowd(step) && counts(step, isCutOff),
    );
    return row(attributes, depth, label, track, duration(covered(parts)));
  }
  function childRow(child, depth) {
    const status = statusOf(child, isCutOff);
    const label = [dot(status), child.agent];
    const attributes = { "data-key": child.id, onclick: () => choose(child) };
    return row(attributes, depth, label, h("span.label.quiet", child.label), spoken(status));
  }
  // Of a batch, only the item that is selected has rows. An only child needs none of its own.
  function below(step, depth) {
    const children = step.children.filter((child) => !isCrowd(step) || isWithin(shown, child));
    return children.flatMap((child) =>
      step.children.length > 1 || step.items || !child.steps.length
        ? [childRow(child, depth), ...rowsOf(child, depth + 1)]
        : rowsOf(child, depth),
    );
  }
  const rowsOf = (run, depth) =>
    stepsOf(run)
      .filter((step) => !isPlanner(step) || callsOf(step).length)
      .flatMap((step) => [stepRow(step, depth), ...below(step, depth + 1)]);
  const rows = rowsOf(tree.root, 0);
  if (!rows.length) return h("p.body.quiet", "No step has started.");
  const axis = h(
    "span.axis",
    [0, 0.5, 1].map((share) => h("span", duration(now * share))),
  );
  return [h("div.row.quiet", { "aria-hidden": "true" }, h("span"), axis), rows];
}

/** The bars of a batch, with one for all its subagents. */
function merged(parts) {
  const children = parts.filter(({ kind }) => kind === "child");
  const began = children.reduce((least, each) => Math.min(least, each.began), Infinity);
  const ended = children.reduce((most, each) => Math.max(most, each.ended), 0);
  const whole = children.length ? [{ ...children[0], began, ended }] : [];
  return [...parts.filter(({ kind }) => kind !== "child"), ...whole];
}

export const timelineLegend = () =>
  h("ul.legend", ...Object.values(KINDS).map((name) => h(`li.${name}`, name)));
