// An agent's graph, and the plan under what the reader supposes.
import { address, remember } from "../parts/address.js";
import { get, post } from "../parts/api.js";
import { startRun } from "../parts/dialogs.js";
import { bringIntoView, card, empty, fill, h } from "../parts/dom.js";
import { Graph, isStep, legend } from "../parts/graph.js";
import { amount, counted, noReturn } from "../parts/words.js";
import { costs } from "./costs.js";
import { Suppositions } from "./suppositions.js";
import { declared, findingList, worstFinding } from "./declared.js";

export async function agentView(query) {
  const name = query.get("name");
  const agent = await get("agent", { agent: name });
  if (!agent.nodes.length) return empty(`${name} is wrongly declared`, agent.findings[0]?.message);
  const hasGoals = Object.keys(agent.goals).length > 0;
  const graph = new Graph(agent, (node) => select(node.id));
  const supposed = new Suppositions(agent, query, () => {
    isTicked = true;
    note();
    replan();
  });
  const [verdict, details] = [h("div.verdict", { role: "status" }), h("div.body")];
  // On a narrow screen the graph is far above the ticks, so they have the verdict too.
  const echo = h("p.echo", { "aria-hidden": "true" });
  const detailsCard = card("Selected", details);
  let outcome = { plan: null, causes: [] };
  let selected = agent.nodes.find((node) => node.id === query.get("node"))?.id;
  let isMeasured = query.has("costs");
  let isTicked = query.has("ticked");
  let latest = 0;

  const note = () =>
    remember("agent", {
      name,
      ...(isTicked && supposed.toQuery()),
      node: selected,
      costs: isMeasured && 1,
    });

  function select(id, { reveal } = {}) {
    selected = id === selected && !reveal ? undefined : id;
    if (reveal) graph.reveal(id);
    note();
    paint();
    if (selected) bringIntoView(detailsCard);
  }
  const pointAt = (id) => select(id, { reveal: true });

  async function replan() {
    const request = ++latest;
    const failed = (error) => ({ plan: null, causes: [], assumed: {}, explanation: error.message });
    const found = await post("what-if", { agent: name, ...supposed.read() }).catch(failed);
    if (request !== latest) return;
    outcome = found;
    supposed.showAssumed(found.assumed);
    fill(verdict, found.plan ? planInWords(agent, found.plan, pointAt) : noPlan(found, hasGoals));
    const cause = found.causes.find((each) => each.is_root);
    const { actions, cost } = found.plan ?? {};
    fill(
      echo,
      actions ? `Cost ${amount(cost)}: ${actions.join(" → ")}` : `No plan. ${cause?.text ?? ""}`,
    );
    if (cause) graph.reveal(cause.about[0]);
    paint();
  }

  function paint() {
    const order = (outcome.plan?.actions ?? []).map((step) => `step:${step}`);
    const route = graph.route(new Set(order), supposed.known);
    const roots = new Set(outcome.causes.filter((c) => c.is_root).flatMap((c) => c.about));
    const trail = new Set(outcome.causes.flatMap((cause) => [cause.step, ...cause.about]));
    graph.mark((node) => {
      const { id } = node;
      const [place, fails, finding] = [
        order.indexOf(id) + 1,
        supposed.failing.has(id),
        worstFinding(agent, id),
      ];
      const cost = node.cost === null ? "cost varies" : isStep(node) && `cost ${amount(node.cost)}`;
      return {
        classes: [
          route.has(id) && "lit",
          supposed.known.has(id) && "held",
          trail.has(id) && "blocked",
          roots.has(id) && "cause",
          fails && "out",
          id === selected && "selected",
        ],
        note: isStep(node)
          ? fails
            ? node.left_out
              ? "left out"
              : "fails"
            : place
              ? `#${place} · ${cost}`
              : cost
          : undefined,
        says: [place && "in the plan", roots.has(id) && "a cause", finding?.message]
          .filter(Boolean)
          .join(", "),
        pin: finding && { text: "!", tone: finding.level === "error" ? "bad" : "wait" },
      };
    });
    detailsCard.hidden = !selected;
    fill(details, selected && declared(agent, selected));
  }

  await replan();
  // Where a missing model closes every route, the plan with that model is the more useful picture.
  if (!outcome.plan && !isTicked && supposed.failing.size) await replan(supposed.clearFailing());
  if (selected) graph.reveal(selected);
  const start = () => startRun([agent], name, supposed.read().goal);
  return h(
    "div.page",
    h(
      "div.title",
      h("div", h("h1", name), h("p.quiet", agent.description)),
      h("a.button.last", { href: address("runs", { agent: name }) }, "Its runs"),
      h("button.primary", { onclick: start }, "Start a run"),
    ),
    h(
      "div.columns",
      h(
        "div.stack",
        card(["Graph", legend()], verdict, graph.element),
        card("Findings", findingList(agent, pointAt)),
        card(
          "Costs",
          costs(name, isMeasured, () => note((isMeasured = true))),
        ),
      ),
      h("div.stack.side", detailsCard, hasGoals && card("What if", echo, supposed.element)),
    ),
  );
}

function planInWords(agent, plan, pointAt) {
  const chip = (step, at) =>
    h("li", h("button.chip", { onclick: () => pointAt(`step:${step}`) }, step, noReturn(plan, at)));
  const varies = agent.nodes.some((node) => node.cost === null || node.value === null);
  const lacking = agent.nodes.filter((node) => node.left_out && plan.actions.includes(node.label));
  return [
    h(
      "p",
      h("strong", plan.optimal ? "Cheapest plan" : "Best plan found"),
      ` · ${counted(plan.actions.length, "step")} · cost ${amount(plan.cost)}`,
      varies && h("span.quiet", " · Costs and values that are functions count as 0."),
      agent.planner !== "goap" &&
        h("span.quiet", ` · The planner ${agent.planner} may choose otherwise.`),
    ),
    h("ol.chips", plan.actions.map(chip)),
    lacking.length > 0 &&
      h("p.notice.wait", `A run here would leave out ${lacking[0].label}: ${lacking[0].left_out}`),
  ];
}

function noPlan({ explanation }, hasGoals) {
  return hasGoals ? h("pre.notice.bad", explanation) : h("p.quiet", explanation);
}
