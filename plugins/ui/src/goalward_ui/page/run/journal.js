// A tree of runs, as its events describe it. docs/events.md has their shapes.

export class Journal {
  runs = new Map();
  /** Seconds of work. The clock stands still while the tree is stopped or its process is gone. */
  clock = 0;
  seq = 0;

  add(event) {
    const isWorking = this.root?.status === "RUNNING";
    const isTakeOver = event.kind === "run_resumed" && event.run_id === this.root.id;
    if (isWorking && !isTakeOver) this.clock += Math.max(0, event.at - this.at);
    this.at = event.at;
    this.seq = event.seq;
    const run = this.runs.get(event.run_id);
    const { attempt, scope = attempt } = event.data;
    const step = scope === "planner" ? run.planning : run?.attempts.get(scope);
    APPLY[event.kind]?.call(this, event.data, run, step, event);
    if (step) step.changed = event.seq;
  }

  setGoing(run) {
    for (; run; run = run.parent?.run) Object.assign(run, { status: "RUNNING", stop: null });
  }

  newStep(run, id, name) {
    const lists = { calls: [], waits: [], children: [], inputs: {}, made: [] };
    return { id, name, run, status: "RUNNING", start: this.clock, changed: this.seq, ...lists };
  }

  /** Puts values on a run's blackboard, and gives their ids. */
  place(run, records, by) {
    const placed = records.map((record, at) => [`${this.seq}.${at}`, record]).filter(([, r]) => r);
    for (const [id, record] of placed) run.board.set(id, { ...record, id, by, since: this.seq });
    return placed.map(([id]) => id);
  }

  retire(run, { replaces = [], stale = [] }) {
    for (const id of [...stale, ...replaces].filter((each) => run.board.has(each))) {
      Object.assign(run.board.get(id), {
        until: this.seq,
        fate: replaces.includes(id) ? "replaced" : "stale",
      });
    }
  }

  /** Sets a flag or a bound value, which replaces the last of its name. */
  set(run, type, name, data, by) {
    const earlier = [...run.board.values()].filter(
      (v) => v.type === type && v.name === name && !v.until,
    );
    this.retire(run, { replaces: earlier.map(({ id }) => id) });
    const id = `${this.seq}.${name}`;
    run.board.set(id, { id, type, name, data, by, since: this.seq });
    return id;
  }

  end(step, status) {
    Object.assign(step, { status, end: this.clock, endSeq: this.seq });
    for (const wait of step.waits) wait.end ??= this.clock;
    this.breakOff(step);
  }

  /** Text that was still arriving will never be finished. */
  breakOff(step) {
    for (const call of step.calls.filter(({ kind }) => kind === "streaming")) {
      Object.assign(call, { kind: "unfinished", end: this.clock });
    }
  }
}

const unfinishedCall = (step, key) =>
  step.calls.find((c) => c.call === key && c.kind === "streaming");

function note(kind) {
  return (data, _, step) => step?.calls.push({ ...data, kind });
}

const APPLY = {
  run_started(data, _, __, event) {
    const parent = data.parent && this.runs.get(data.parent.run).attempts.get(data.parent.scope);
    const { agent, planner } = data;
    const run = { id: event.run_id, agent, planner, parent, status: "RUNNING", at: event.at };
    Object.assign(run, { attempts: new Map(), board: new Map(), handed: {}, verdicts: new Map() });
    Object.assign(run, { decisions: [], done: [], start: this.clock });
    run.planning = this.newStep(run, "planner", "planner");
    this.runs.set(run.id, run);
    this.place(run, data.inputs);
    parent?.children.push(run);
    this.root ??= run;
    this.budget ??= data.budget;
  },
  run_resumed(data, run) {
    this.place(run, data.inputs);
    this.retire(run, data);
    this.setGoing(run);
    this.budget = data.budget ?? this.budget;
    run.news = "the run was resumed";
    run.end = undefined;
  },
  run_stopped(data, run) {
    Object.assign(run, { status: data.status, stop: data, stopSeq: this.seq });
    if (data.status !== "WAITING" && data.status !== "OVER_BUDGET") run.end = this.clock;
  },
  cancel_requested(_, run) {
    this.setGoing(run);
  },
  decided(data, run) {
    Object.assign(run.handed, data.values);
    const isChoice = data.steps?.length > 0 && !data.as_planned;
    if (!data.plan && !isChoice && data.decision !== "give_up") return;
    // A planner that has given up says so again as each step that is still running ends.
    const last = run.decisions.at(-1);
    const isRepeat = data.decision === "give_up" && last?.decision === "give_up";
    if (isRepeat && last.reason === data.reason && last.seq > (run.stopSeq ?? 0)) return;
    const expected = [...(run.decisions.at(-1)?.plan?.actions ?? [])];
    for (const name of run.done)
      if (expected.includes(name)) expected.splice(expected.indexOf(name), 1);
    run.decisions.push({ ...data, expected, after: run.news, clock: this.clock, seq: this.seq });
    Object.assign(run, { done: [], news: null });
  },
  condition_evaluated(data, run) {
    run.verdicts.set(data.condition, data);
    const verdict = `${data.condition} ${data.error ? "raised" : `was ${data.holds}`}`;
    run.news = [run.news, verdict].filter(Boolean).join(", ");
  },
  step_started(data, run, step) {
    step ??= this.newStep(run, data.attempt, data.step);
    run.attempts.set(step.id, Object.assign(step, { status: "RUNNING", inputs: data.inputs }));
    step.end = step.endSeq = step.error = undefined;
  },
  step_dropped(data, run) {
    run.news = `${data.step} was dropped: ${data.reason}`;
  },
  step_finished(data, run, step) {
    const flags = Object.entries(data.flags ?? {});
    step.made = this.place(run, data.values, step.name);
    step.made.push(...flags.map(([name, isSet]) => this.set(run, "flag", name, isSet, step.name)));
    this.retire(run, data.born_stale ? { stale: step.made } : data);
    this.end(step, data.empty ? "RETURNED_NONE" : "COMPLETED");
    run.done.push(step.name);
    run.news = `${step.name} returned${data.empty ? " None" : ""}`;
  },
  step_failed(data, run, step) {
    this.end(Object.assign(step, { error: data.error }), data.status.toUpperCase());
    run.news = `${step.name} ${data.status === "failed" ? "failed" : `was ${data.status}`}`;
  },
  text_streamed({ call, text, restart }, _, step) {
    if (!unfinishedCall(step, call))
      step.calls.push({ kind: "streaming", call, text: "", start: this.clock });
    const streaming = unfinishedCall(step, call);
    streaming.text = (restart ? "" : streaming.text) + text;
  },
  model_called(data, _, step) {
    const start = Math.max(step.start, this.clock - data.seconds);
    const call = { ...data, kind: "model", start, end: this.clock };
    const streamed = unfinishedCall(step, data.call);
    if (streamed) Object.assign(streamed, call);
    else step.calls.push(call);
  },
  question_asked(data, _, step) {
    const call = { ...data, asks: data.kind, kind: "question", start: this.clock };
    Object.assign(step, { status: "WAITING", end: undefined, endSeq: undefined });
    step.calls.push(call);
    step.waits.push(call);
  },
  question_answered(data, run) {
    for (const step of stepsOf(run)) {
      const asked = step.waits.find((wait) => wait.question === data.question);
      if (!asked) continue;
      Object.assign(asked, { answer: data, end: this.clock });
      step.status = step.waits.every((wait) => wait.answer) ? "RUNNING" : "WAITING";
      step.changed = this.seq;
    }
    this.setGoing(run);
  },
  bound(data, run, step) {
    this.set(run, "bound", data.key, data.value.data, step?.name);
  },
  tool_called: note("tool"),
  once_called: note("once"),
  progress: note("progress"),
  step_retried(data, _, step) {
    this.breakOff(step);
    step.calls.push({ ...data, kind: "retry" });
  },
};

/** A step that hasn't ended stands as its run does, and stands still if nobody drives the tree. */
export function statusOf(item, isCutOff) {
  const status = item.run && item.status === "RUNNING" ? item.run.status : item.status;
  return status === "RUNNING" && isCutOff ? "CUT_OFF" : status;
}

export const stepsOf = (run) => [run.planning, ...run.attempts.values()];
export const childrenOf = (run) => [...run.attempts.values()].flatMap((step) => step.children);
