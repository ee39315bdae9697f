// The subagents of a step. A batch is one row with counts, and lists its failures first.
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { dot, spoken, toneOf } from "../parts/words.js";
import { isWithin, statusOf } from "./tree.js";

export const ROWS = 20;
const URGENCY = ["bad", "plain", "wait", "busy", "good"];

export const isCrowd = (step) => step.items > 0 || step.children.length > ROWS;

function byStatus(step, isCutOff) {
  const rank = ([status]) => URGENCY.indexOf(toneOf(status));
  const groups = Map.groupBy(step.children, (child) => statusOf(child, isCutOff));
  return [...groups].sort((a, b) => rank(a) - rank(b));
}

/** Such as "2 failed, 1 waiting, 97 completed". */
export function counts(step, isCutOff) {
  const count = (tone, n, word) => h(`span.badge.${tone}`, `${n.toLocaleString("en")} ${word}`);
  const unstarted = step.items - step.children.length;
  return h(
    "span.counts",
    byStatus(step, isCutOff).map(([status, runs]) =>
      count(toneOf(status), runs.length, spoken(status).toLowerCase()),
    ),
    unstarted > 0 && count("plain", unstarted, "not started"),
  );
}

export function subagents({ tree, run: shown, isCutOff, rows, choose, showMore }) {
  function branch(run, hasSiblings) {
    function onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      choose(run);
    }
    const attributes = { href: address("run", { id: run.id }), "data-key": run.id, onclick };
    const why = toneOf(run.status) === "bad" && run.stop?.causes?.find((cause) => cause.is_root);
    return h(
      "li",
      h(
        "a.row",
        { ...attributes, "aria-current": run === shown && "true" },
        dot(statusOf(run, isCutOff)),
        h("span", run.agent),
        h("span.quiet.label", hasSiblings ? run.label : run.planner),
      ),
      hasSiblings && why && h("small.why", why.text),
      h("ul", run.steps.map(ofStep)),
    );
  }
  function ofStep(step) {
    const isTwin = (other) => other.name === step.name && other !== step;
    if (!step.children.length) return null;
    if (!isCrowd(step)) {
      const hasSiblings = step.children.length > 1 || step.parent.steps.some(isTwin);
      return step.children.map((child) => branch(child, hasSiblings));
    }
    const all = byStatus(step, isCutOff).flatMap(([, runs]) => runs);
    const listed = all.filter((child, at) => at < rows || isWithin(shown, child));
    const left = all.length - listed.length;
    const more = { "data-key": `more ${step.parent.id} ${step.id}`, onclick: showMore };
    return h(
      "li.batch",
      h("div.row", h("strong.mono", step.name), counts(step, isCutOff)),
      h(
        "ul",
        listed.map((child) => branch(child, true)),
      ),
      left > 0 && h("button.chip", more, `Show more of the other ${left.toLocaleString("en")}`),
    );
  }
  return h("ul.tree", branch(tree.root, false));
}
