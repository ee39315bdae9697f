// The ticks of "What if": which goal, which inputs are known, and which steps fail.
import { h, refill } from "../parts/dom.js";
import { isStep } from "../parts/graph.js";

const LONG_LIST = 16;

export class Suppositions {
  known = new Set();
  failing = new Set();
  #verdicts = {};
  #assumed = h("div");

  /** `query` has the ticks, if the address has `ticked`. Otherwise it may name only a goal. */
  constructor(agent, query, onChange) {
    const goals = Object.keys(agent.goals);
    const values = agent.nodes.filter((node) => node.kind === "value");
    const steps = agent.nodes.filter(isStep);
    const inputs = new Set(Object.values(agent.goals).flat());
    const isInput = (node) => inputs.has(node.id) || !node.is_made;
    const startFor = (goal) => {
      this.known.clear();
      for (const id of goal ? agent.goals[goal] : inputs) this.known.add(id);
      for (const box of knownList.querySelectorAll("input"))
        box.checked = this.known.has(box.value);
    };
    const tickOf = (set) => (node) => {
      const toggle = (checked) => onChange(checked ? set.add(node.id) : set.delete(node.id));
      return tick(node.id, node.label, set.has(node.id), toggle, node.left_out && "left out here");
    };
    const isTicked = query.has("ticked");
    const listed = (name) => (node) => query.getAll(name).includes(node.id);
    const fails = isTicked ? listed("fails") : (node) => node.left_out;
    for (const step of steps.filter(fails)) this.failing.add(step.id);
    for (const node of values.filter(listed("known"))) this.known.add(node.id);
    for (const holds of [true, false]) {
      for (const name of query.getAll(holds)) this.#verdicts[name] = holds;
    }
    const knownList = ticks(
      "Known at the start",
      values.toSorted((a, b) => isInput(b) - isInput(a)).map(tickOf(this.known)),
    );
    this.onChange = onChange;
    this.goal = h(
      "select",
      { onchange: () => onChange(startFor(this.goal.value)) },
      goals.length > 1 && h("option", { value: "" }, "Any goal"),
      goals.map((goal) => h("option", { value: goal, selected: goal === query.get("goal") }, goal)),
    );
    const oninput = ({ target }) => {
      for (const label of this.element.querySelectorAll(".ticks label")) {
        label.hidden = !label.textContent.toLowerCase().includes(target.value.toLowerCase());
      }
    };
    const find = {
      type: "search",
      placeholder: "Find a type or step",
      "aria-label": "Find a type or step",
    };
    this.element = h(
      "div.body.fields",
      h("p.quiet", "Each tick plans again, and runs nothing. Select a node for its details."),
      h("label.field", h("span.caption", "Goal"), this.goal),
      agent.nodes.length > LONG_LIST && h("input", { ...find, oninput }),
      knownList,
      this.#assumed,
      ticks("Fails", steps.map(tickOf(this.failing))),
    );
    if (!isTicked) startFor(this.goal.value);
  }

  clearFailing() {
    for (const box of this.element.querySelectorAll("input")) {
      if (this.failing.delete(box.value)) box.checked = false;
    }
  }

  read() {
    const [known, failing] = [[...this.known], [...this.failing]];
    return { known, failing, goal: this.goal.value || null, verdicts: this.#verdicts };
  }

  toQuery() {
    const { known, failing, goal, verdicts } = this.read();
    const those = (holds) => Object.keys(verdicts).filter((name) => verdicts[name] === holds);
    return { goal, ticked: 1, known, fails: failing, true: those(true), false: those(false) };
  }

  /** A condition on known inputs would need their values, so the reader says how it comes out. */
  showAssumed(assumed) {
    const row = ([name, holds]) =>
      tick(`condition:${name}`, name, holds, (checked) =>
        this.onChange((this.#verdicts[name] = checked)),
      );
    const rows = Object.entries(assumed);
    refill(this.#assumed, rows, () => rows.length > 0 && ticks("True at the start", rows.map(row)));
  }
}

const ticks = (title, rows) => h("fieldset.bare", h("legend.caption", title), h("div.ticks", rows));

function tick(value, text, checked, toggle, note) {
  const onchange = ({ target }) => toggle(target.checked);
  const box = h("input", { type: "checkbox", value, checked, onchange, "data-key": value });
  return h("label", box, h("span.mono", text), note && h("small", note));
}
