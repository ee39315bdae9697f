// What an agent's declarations say of one node, and what `check` finds.
import { address, h } from "../parts/dom.js";
import { isStep } from "../parts/graph.js";
import { facts } from "../parts/words.js";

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

export function declared(agent, id) {
  const labels = new Map(agent.nodes.map((node) => [node.id, node.label]));
  const node = agent.nodes.find((each) => each.id === id);
  const linked = (name, near, far) => {
    const edges = agent.edges.filter((edge) => edge[near] === id);
    const word = (edge) =>
      (["unless", "clears"].includes(edge.kind) ? "not " : "") + labels.get(edge[far]);
    return edges.length > 0 && [name, edges.map(word).join(", ")];
  };
  const amount = (number) => number ?? "a function";
  return [
    h("h3.mono", node.label, " ", h("span.badge.plain", node.kind)),
    node.description && h("p.text", node.description),
    facts([
      linked(node.kind === "value" ? "Comes from" : "Takes", "to", "from"),
      linked(isStep(node) ? "Makes" : "Used by", "from", "to"),
      isStep(node) && ["Cost", amount(node.cost)],
      isStep(node) && node.value !== 0 && ["Value", amount(node.value)],
      node.max_runs > 1 && ["Runs", `up to ${node.max_runs} times`],
      node.model && ["Model", node.model],
      node.asks && ["Asks", "a person"],
      node.subagent && [
        "Subagent",
        h("a", { href: address("agent", { name: node.subagent }) }, node.subagent),
      ],
    ]),
    findingsOn(agent, id).map((finding) => h(`p.notice.${TONES[finding.level]}`, finding.message)),
  ];
}
