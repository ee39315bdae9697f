// What an agent's steps have really cost, beside what they declare.
import { get } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { amount, dollars, duration } from "../parts/words.js";

const or = (figure, words) => (figure === null ? "–" : words(figure));
const outcomes = (counts) => counts.map(([name, n]) => `${name} ×${n}`).join(", ");

const COLUMNS = {
  Declared: ({ declared_cost }) => (declared_cost === null ? "a function" : amount(declared_cost)),
  "Planned as": ({ tuned_cost, unit }) => or(tuned_cost, (n) => `${amount(n)} ${unit}`),
  Runs: ({ runs }) => amount(runs),
  Median: ({ median_seconds }) => or(median_seconds, duration),
  "Slowest 5%": ({ slow_seconds }) => or(slow_seconds, duration),
  Tokens: ({ tokens }) => or(tokens, amount),
  Price: ({ usd, runs }) => (usd === null && runs ? "no price" : or(usd, dollars)),
  Outcomes: (step) => outcomes(step.outcomes),
};

/** Measuring reads many journals, so it waits to be asked for. */
export function costs(agent, isWanted, onWanted) {
  const element = h("div");
  async function measure() {
    fill(element, h("p.body.quiet", "Reading the runs…"));
    onWanted();
    const failed = (error) => h("p.notice.bad", error.message);
    fill(element, await get("stats", { agent }).then(table, failed));
  }
  const offer = h("button", { onclick: measure }, "Measure its runs");
  if (isWanted) measure();
  else fill(element, h("div.body", offer));
  return element;
}

function table({ steps, limit }) {
  const isTuned = steps.some((step) => step.tuned_cost !== null);
  const columns = Object.entries(COLUMNS).filter(([name]) => isTuned || name !== "Planned as");
  const row = (step) =>
    h(
      "tr",
      h("th.mono", step.step),
      columns.map(([, cell]) => h("td", cell(step))),
    );
  const heads = ["Step", ...columns.map(([name]) => name)].map((name) => h("th", name));
  return [
    h(
      "div.scroll",
      { tabindex: 0 },
      h("table.costs", h("thead", h("tr", heads)), h("tbody", steps.map(row))),
    ),
    h(
      "p.body.quiet",
      `From the store's newest ${amount(limit)} runs. Tokens and prices are means.`,
    ),
  ];
}
