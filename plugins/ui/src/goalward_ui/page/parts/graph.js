// Draws a graph that the server has laid out, and marks what a view says of its nodes.
import { h, svg } from "./dom.js";

const MARGIN = 18;
const SMALLEST_FIT = 0.62;
const READABLE = 0.9;
const EDGE_LABELS = { unless: "not", clears: "clears", gathers: "all", is: "is a" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const isStep = (node) => node.kind === "action" || node.kind === "goal";

/** What a step does to the world, in a few words. A plain step has none. */
export function effectOf({ effect, undo, is_irreversible }) {
  if (is_irreversible)
    return { text: effect === "guarded" ? "guarded, no return" : "no return", tone: "bad" };
  if (undo) return { text: effect === "guarded" ? "guarded, undoable" : "undoable", tone: "good" };
  return effect === "read_only" ? { text: "read-only", tone: "plain" } : null;
}

export class Graph {
  #nodes = new Map();
  #edges = [];
  #scale;
  #wanted;

  constructor(data, onSelect) {
    this.data = data;
    this.size = data.size.map((length) => length + 2 * MARGIN);
    this.canvas = svg(
      "svg",
      { viewBox: `${-MARGIN} ${-MARGIN} ${this.size.join(" ")}`, role: "group" },
      data.edges.map((edge) => this.#drawEdge(edge)),
      data.nodes.map((node, at) => this.#drawNode(node, at, onSelect)),
    );
    this.canvas.ariaLabel = "Graph. Arrow keys move between its nodes, and Enter selects one.";
    this.window = h(
      "div.window",
      { tabindex: -1, onpointermove: (e) => this.#drag(e) },
      this.canvas,
    );
    const button = (text, label, onclick) => h("button", { "aria-label": label, onclick }, text);
    this.element = h(
      "div.graph",
      this.window,
      h(
        "div.zoom",
        button("−", "Zoom out", () => this.#zoom(this.#scale / 1.3)),
        button("Fit", "Fit the whole graph", () => this.#zoom(this.#fitting())),
        button("+", "Zoom in", () => this.#zoom(this.#scale * 1.3)),
      ),
    );
    const observer = new ResizeObserver(() => {
      if (!this.window.clientWidth) return;
      observer.disconnect();
      this.#zoom(this.#fitting() < SMALLEST_FIT ? READABLE : this.#fitting());
      this.reveal(this.#wanted ?? data.nodes.toSorted((a, b) => a.box[1] - b.box[1])[0]?.id);
    });
    observer.observe(this.window);
  }

  /** `markOf(node)` gives its `classes`, a `note` under its name, and a `pin` on its corner. */
  mark(markOf) {
    const lit = new Set();
    for (const [id, { node, element, note, pin }] of this.#nodes) {
      const mark = markOf(node);
      const classes = mark.classes.filter(Boolean);
      if (classes.includes("lit")) lit.add(id);
      element.setAttribute("class", ["node", node.kind, ...classes].join(" "));
      element.ariaLabel = [`${node.kind} ${node.label}`, effectOf(node)?.text, mark.note, mark.says]
        .filter(Boolean)
        .join(", ");
      if (note) note.textContent = mark.note ?? "";
      pin.lastChild.textContent = mark.pin?.text ?? "";
      pin.setAttribute("class", `pin ${mark.pin?.tone ?? "none"}`);
    }
    for (const { edge, element } of this.#edges) {
      element.classList.toggle("lit", lit.has(edge.from) && lit.has(edge.to));
    }
  }

  /** The ids of some steps, and of the values and conditions that link them to what is at hand. */
  route(steps, atHand) {
    const made = new Set([...atHand, ...steps]);
    const used = new Set(steps);
    const isTest = (id) => id.startsWith("condition:");
    const isGoal = (id) => steps.has(id) && this.#nodes.get(id).node.kind === "goal";
    // Between two steps lie at most a value, its base type and a condition.
    for (let pass = 0; pass < 3; pass++) {
      for (const { from, to } of this.data.edges) {
        if (made.has(from) && !to.startsWith("step:")) made.add(to);
        if (used.has(to) && !from.startsWith("step:")) used.add(from);
        if (isGoal(from) || (steps.has(from) && atHand.has(to))) used.add(to);
      }
    }
    return new Set([...used].filter((id) => made.has(id) || isTest(id)));
  }

  reveal(id) {
    this.#wanted = id;
    const [x, y] = this.#nodes.get(id)?.node.box ?? [];
    if (!this.#scale || x === undefined) return;
    const { clientWidth, clientHeight } = this.window;
    const [left, top] = [x, y].map((place) => (place + MARGIN) * this.#scale);
    this.window.scrollTo(left - clientWidth / 2, top - clientHeight / 2);
  }

  #drawNode(node, at, onSelect) {
    const [x, y, width, height] = node.box;
    const [w, t] = [width / 2, height / 2];
    const isTest = node.kind === "condition" || node.kind === "flag";
    const shape = isTest
      ? svg("path.shape", { d: `M${-w} 0l10 ${-t}H${w - 10}L${w} 0l-10 ${t}H${10 - w}z` })
      : svg("rect.shape", { x: -w, y: -t, width, height, rx: isStep(node) ? 7 : t });
    const note = isStep(node) && svg("text.note", { y: 9.5 });
    const effect = effectOf(node);
    const pin = svg(
      "g",
      { transform: `translate(${w - 3} ${1 - t})` },
      svg("circle", { r: 8.5 }),
      svg("text"),
    );
    const element = svg(
      "g",
      {
        transform: `translate(${x} ${y})`,
        role: "button",
        tabindex: at ? -1 : 0,
        "data-node": node.id,
        "data-key": node.id,
        onclick: () => onSelect(node),
        onkeydown: (event) => {
          if (event.key === "Enter" || event.key === " ") onSelect(node);
          else if (ARROWS[event.key]) this.#move(node, ARROWS[event.key]);
          else return;
          event.preventDefault();
        },
      },
      svg("title", node.label),
      node.is_batch && svg("rect.shape", { x: 4 - w, y: 4 - t, width, height, rx: 7 }),
      shape,
      node.kind === "goal" &&
        svg("rect.ring", { x: 3 - w, y: 3 - t, width: width - 6, height: height - 6, rx: 4.5 }),
      svg("text.name", { y: isStep(node) ? -6.5 : 0 }, node.text),
      note,
      effect && tag(effect, -w + 6, t + 2),
      pin,
    );
    this.#nodes.set(node.id, { node, element, note, pin });
    return element;
  }

  #drawEdge(edge) {
    const [start, ...curves] = edge.points.slice(0, -1);
    const [[x, y], tip] = edge.points.slice(-2);
    const [dx, dy] = [(tip[1] - y) * 0.45, (x - tip[0]) * 0.45];
    const label = EDGE_LABELS[edge.kind];
    const element = svg(
      `g.edge.${edge.kind}`,
      svg("path", { d: `M${start}C${curves.join(" ")}` }),
      svg("polygon", { points: [tip, [x + dx, y + dy], [x - dx, y - dy]].join(" ") }),
      label && svg("text", { x: x + 8, y: y + (tip[1] > y ? -4 : 10) }, label),
    );
    this.#edges.push({ edge, element });
    return element;
  }

  #move(from, [dx, dy]) {
    const distance = ({ node }) => {
      const [x, y] = [0, 1].map((axis) => node.box[axis] - from.box[axis]);
      const ahead = x * dx + y * dy;
      return ahead > 1 ? ahead * (dy ? 4 : 1) + Math.abs(x * dy + y * dx) * (dx ? 8 : 1) : Infinity;
    };
    const next = [...this.#nodes.values()].reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (distance(next) === Infinity) return;
    for (const { element } of this.#nodes.values()) element.tabIndex = -1;
    next.element.tabIndex = 0;
    next.element.focus();
  }

  #fitting() {
    const tallest = parseFloat(getComputedStyle(this.window).maxHeight) - 2;
    return Math.min(1.1, this.window.clientWidth / this.size[0], tallest / this.size[1]);
  }

  #zoom(scale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.window;
    const next = Math.min(2.5, Math.max(scale, Math.min(0.2, this.#fitting())));
    const ratio = next / (this.#scale ?? next);
    this.#scale = next;
    const [width, height] = this.size.map((length) => `${Math.floor(length * next)}px`);
    Object.assign(this.canvas.style, { width, height });
    this.window.scrollTo(
      (scrollLeft + clientWidth / 2) * ratio - clientWidth / 2,
      (scrollTop + clientHeight / 2) * ratio - clientHeight / 2,
    );
  }

  #drag({ buttons, pointerType, movementX, movementY }) {
    if (buttons === 1 && pointerType === "mouse") this.window.scrollBy(-movementX, -movementY);
  }
}

function tag({ text, tone }, x, y) {
  const width = text.length * 5.1 + 10;
  return svg(
    `g.tag.${tone}`,
    { transform: `translate(${x} ${y})` },
    svg("rect", { y: -7, width, height: 12, rx: 6 }),
    svg(
      "text",
      { x: width / 2, y: -1, textLength: width - 10, lengthAdjust: "spacingAndGlyphs" },
      text,
    ),
  );
}

export const legend = () =>
  h(
    "ul.legend",
    ["value", "action", "condition", "goal"].map((kind) => h(`li.${kind}`, kind)),
  );
