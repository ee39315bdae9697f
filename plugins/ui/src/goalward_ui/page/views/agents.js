import { address } from "../parts/address.js";
import { get } from "../parts/api.js";
import { empty, h } from "../parts/dom.js";
import { counted } from "../parts/words.js";

export async function agentsView() {
  const agents = await get("agents");
  const nothing = empty(
    "No agent is loaded",
    "Start the page with the file that has your agents, as in ",
    h("code", "goalward ui research.py"),
    ". Runs and questions can be read without it.",
  );
  const body = agents.length ? h("div.tiles", agents.map(tile)) : nothing;
  return h("div.page", h("div.title", h("h1", "Agents")), body);
}

function tile(agent) {
  const findings = (level, tone) => {
    const count = agent.levels.filter((each) => each === level).length;
    return count > 0 && h(`span.badge.${tone}`, counted(count, level));
  };
  const sizes = [counted(agent.steps, "step"), counted(Object.keys(agent.goals).length, "goal")];
  return h(
    "a.card.tile",
    { href: address("agent", { name: agent.name }) },
    h("h2", agent.name),
    h("p.quiet", agent.description),
    h(
      "footer",
      h("span.quiet", [...sizes, agent.planner].join(" · ")),
      findings("error", "bad"),
      findings("warning", "wait"),
    ),
  );
}
