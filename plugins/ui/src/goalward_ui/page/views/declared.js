// What an agent's declarations say of one node, and what `check` finds.
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { isStep } from "../parts/graph.js";
import { amount, facts } from "../parts/words.js";

const TONES = { error: "bad", warning: "wait", info: "plain" };
const LEVELS = Object.keys(TONES);
const gravestFirst = (findings) =>
  findings.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
const findingsOn = (agent, id) => gravestFirst(agent.findings.filter((f) => f.about.includes(id)));

export const worstFinding = (agent, id) => findingsOn(agent, id).find((f) => f.level !== "info");

export function findingList(agent, pointAt) {
  const row = ({ level, message, about }) =>
    h(
      "li",
      h(`span.badge.${TONES[level]}`, level),
      h("span.text", message),
      about.length > 0 && h("button.chip.last", { onclick: () => pointAt(about[0]) }, "Show"),
    );
  if (!agent.findings.length) return h("p.body.quiet", `Nothing is wrong with ${agent.name}.`);
  return h("ul.findings", gravestFirst(agent.findings).map(row));
}

// For each kind of node, the rows that list its edges: their title, direction and kinds.
const LINKS = {
  step: [
    ["Only if", "to", "if"],
    ["Only if not", "to", "unless"],
    ["Makes true", "from", "sets"],
    ["Makes false", "from", "clears"],
  ],
  value: [
    ["Made by", "to", "makes"],
    ["May be made by", "to", "may_make"],
    ["Needed by", "from", "needs"],
    ["May be taken by", "from", "may_take"],
    ["Gathered by", "from", "gathers"],
    ["Is a", "from", "is"],
    ["Has the kinds", "to", "is"],
  ],
  condition: [
    ["Tests", "to", "needs", "may_take", "gathers"],
    ["Made true by", "to", "sets"],
    ["Made false by", "to", "clears"],
    ["Must be true for", "from", "if"],
    ["Must be false for", "from", "unless"],
  ],
};

function effectInWords({ effect, undo, is_irreversible }) {
  const kinds = {
    read_only: "Read-only: if it fails, another route is taken.",
    plain: "May change the world: if it fails, the run stops.",
    guarded: "Guarded: it is never repeated without a person's word.",
  };
  const end = undo ? `Undone by ${undo}.` : is_irreversible ? "It is a point of no return." : "";
  return `${kinds[effect]} ${end}`.trim();
}

const parameter = ({ name, type, is_optional, default: usual }) =>
  h(
    "div",
    h("span.mono", `${name}: ${type}`, usual && ` = ${usual}`),
    is_optional && h("small", " optional"),
  );

export function declared(agent, id) {
  const labels = new Map(agent.nodes.map((node) => [node.id, node.label]));
  const node = agent.nodes.find((each) => each.id === id);
  const linked = ([title, near, ...kinds]) => {
    const edges = agent.edges.filter((edge) => edge[near] === id && kinds.includes(edge.kind));
    const names = edges.map((edge) => labels.get(edge[near === "to" ? "from" : "to"]));
    return names.length > 0 && [title, names.join(", ")];
  };
  const figure = (number) => (number === null ? "a function" : amount(number));
  return [
    h("h3.mono", node.label, " ", h("span.badge.plain", node.kind)),
    node.description && h("p.text", node.description),
    facts([
      node.takes?.length > 0 && ["Takes", node.takes.map(parameter)],
      isStep(node) && ["Returns", h("span.mono", node.returns || "None")],
      ...LINKS[id.split(":")[0]].map(linked),
      isStep(node) && ["Effect", effectInWords(node)],
      isStep(node) && ["Cost", figure(node.cost)],
      isStep(node) && node.value !== 0 && ["Value", figure(node.value)],
      node.max_runs > 1 && ["Runs", `up to ${node.max_runs} times`],
      node.model && ["Model", node.model],
      node.asks && ["Waits for", node.approver ?? "a person, a time or a signal"],
      node.subagent && [
        node.is_batch ? "For each item" : "Subagent",
        h("a", { href: address("agent", { name: node.subagent }) }, node.subagent),
      ],
    ]),
    findingsOn(agent, id).map((finding) => h(`p.notice.${TONES[finding.level]}`, finding.message)),
  ];
}
