// The course of one run: its marks on the graph, and its plans.
import { h } from "../parts/dom.js";
import { isStep } from "../parts/graph.js";
import { amount, duration, noReturn, spoken, toneOf } from "../parts/words.js";
import { errorOf, statusOf } from "./tree.js";

export function markGraph(graph, { causes, refused = [] }, { run, step: selected, isCutOff }) {
  const attempts = Map.groupBy(run.steps, (step) => `step:${step.name}`);
  const plan = run.is_over ? [] : run.decisions.at(-1)?.data.plan?.actions;
  const planned = new Set((plan ?? []).map((name) => `step:${name}`));
  const fresh = (...kinds) =>
    run.values.filter(({ kind, until }) => !until && kinds.includes(kind)).map((v) => v.record);
  const held = new Set(fresh("value").flatMap(({ keys }) => keys.map((key) => `value:${key}`)));
  const truths = new Map(fresh("flag", "condition").map(({ name, data }) => [name, data]));
  const went = [...attempts]
    .filter(([, all]) => !errorOf(all.at(-1)) && !all.at(-1).is_undone)
    .map(([id]) => id);
  const drawn = new Set(graph.data.nodes.map((node) => node.id));
  const route = graph.route(new Set([...went, ...planned].filter((id) => drawn.has(id))), held);
  const roots = new Set(causes.filter((cause) => cause.is_root).flatMap((cause) => cause.about));
  const trail = new Set(causes.flatMap((cause) => [cause.step, ...cause.about]));
  graph.mark((node) => {
    const { id } = node;
    const all = attempts.get(id) ?? [];
    const latest = all.findLast((step) => !step.until) ?? all.at(-1);
    const isRefused = isStep(node) && refused.includes(node.label);
    const status = isRefused ? "OVER_BUDGET" : latest && statusOf(latest, isCutOff);
    const holds = id.startsWith("condition:") ? truths.get(node.label) : null;
    const idle = planned.has(id) ? "planned" : trail.has(id) ? "blocked" : "not run";
    const note = isRefused ? "over budget" : status ? tally(all, status, isCutOff) : idle;
    const pin = holds == null ? null : { text: holds ? "✓" : "✕", tone: holds ? "good" : "plain" };
    return {
      classes: [
        route.has(id) && "lit",
        held.has(id) && "held",
        status && `is-${toneOf(status)}`,
        trail.has(id) && "blocked",
        roots.has(id) && "cause",
        all.includes(selected) && "selected",
      ],
      note: isStep(node) ? note : undefined,
      says: roots.has(id) ? "a cause" : holds?.toString(),
      pin: roots.has(id) ? { text: "!", tone: "bad" } : pin,
    };
  });
}

/** Such as "completed ×3". Attempts that differ are counted, so that a failure isn't hidden. */
function tally(attempts, latest, isCutOff) {
  const statuses = attempts.map((step) => statusOf(step, isCutOff));
  const setback = latest === "COMPLETED" && statuses.findLast((each) => toneOf(each) === "bad");
  const status = setback || latest;
  const count = statuses.filter((each) => each === status).length;
  const word = spoken(status).toLowerCase();
  if (count < attempts.length) return `${count}/${attempts.length} ${word}`;
  return count > 1 ? `${word} ×${count}` : word;
}

export function plans(run, { isNewestFirst }) {
  const entry = ({ data: { plan, steps, reason, decision }, expected, after, began }, at) => {
    const names = plan?.actions ?? steps ?? [];
    const wasPlanned = at > 0 && Boolean(run.decisions[at - 1].data.plan);
    const isNew = (name) => wasPlanned && !expected.includes(name);
    const dropped =
      plan || decision === "give_up" ? expected.filter((name) => !names.includes(name)) : [];
    const changed = dropped.length || names.some(isNew) ? "Changed the plan" : "Kept the plan";
    const title =
      decision === "give_up" ? "Gave up" : !plan ? "Chose" : wasPlanned ? changed : "Planned";
    return h(
      "li",
      h(
        "p",
        h("strong", title),
        after && ` after ${after}`,
        h("span.quiet", plan && ` · cost ${amount(plan.cost)}`, ` · at ${duration(began)}`),
      ),
      h(
        plan ? "ol.chips" : "ul.chips",
        names.map((name, n) =>
          h("li", h(isNew(name) ? "ins.chip" : "span.chip", name, noReturn(plan, n))),
        ),
        dropped.map((name) => h("li.dropped", h("del.chip", name))),
      ),
      reason && h("p.quiet.text", reason),
    );
  };
  if (!run.decisions.length) return h("p.body.quiet", "The planner has started nothing.");
  const entries = run.decisions.map(entry);
  return h("ol.plans", isNewestFirst ? entries.reverse() : entries);
}
