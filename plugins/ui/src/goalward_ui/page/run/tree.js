// The page's copy of the view that the server makes. docs/api.md describes its parts.

const LISTS = {
  children: ["planners", "steps", "values", "decisions"],
  planners: ["tries", "children"],
  steps: ["tries", "children"],
  tries: ["calls"],
};

export class Tree {
  runs = new Map();
  children = [];
  /** The last event that changed a question or the status of a run. */
  stirred = 0;
  #parts = new Map([[0, this]]);

  get root() {
    return this.children[0];
  }

  update({ parts, ...own }) {
    Object.assign(this, own);
    for (const { key, parent, more, ...fields } of parts) {
      const part = Object.assign(this.#parts.get(key) ?? this.#add(key, parent, fields), fields);
      if (more) part.text += more;
      // A step is drawn with its tries and calls, so it has changed if they have.
      const drawn = { tries: part.parent, calls: part.parent.parent }[part.in] ?? part;
      drawn.version = this.seq;
      if (part.kind === "question" || part.in === "children") this.stirred = this.seq;
    }
  }

  #add(key, parent, fields) {
    const part = { parent: this.#parts.get(parent) };
    for (const list of LISTS[fields.in] ?? []) part[list] = [];
    part.parent[fields.in].push(part);
    if (fields.in === "children") this.runs.set(fields.id, part);
    this.#parts.set(key, part);
    return part;
  }
}

/** Whatever is running stands still if nobody drives the tree. */
export const statusOf = ({ status, is_undone }, isCutOff) =>
  is_undone ? "UNDONE" : status === "RUNNING" && isCutOff ? "CUT_OFF" : status;

/** Whether a run is another, or is one of that one's descendants. */
export const isWithin = (run, other) =>
  run === other || (Boolean(run.parent.in) && isWithin(run.parent.parent, other));

export const isPlanner = (step) => step.in === "planners";
export const stepsOf = (run) => [...run.planners, ...run.steps];
export const callsOf = (step) => step.tries.flatMap((each) => each.calls);
export const errorOf = (step) => step.tries.at(-1).error;
