// One tree of runs, kept up to date by the server.
import { every, follow, get } from "../parts/api.js";
import { cancelRun, resumeRun } from "../parts/dialogs.js";
import { address, card, empty, fill, h, refill } from "../parts/dom.js";
import { Graph, legend } from "../parts/graph.js";
import { Inbox } from "../parts/inbox.js";
import { badge } from "../parts/words.js";
import { markGraph, plans, subagents } from "../run/course.js";
import { outcome, totals } from "../run/outcome.js";
import { blackboard, stepDetails } from "../run/step.js";
import { timeline, timelineLegend } from "../run/timeline.js";
import { callsOf, childrenOf, errorOf, statusOf, stepsOf, Tree } from "../run/tree.js";

const FINAL = ["COMPLETED", "CANCELLED", "DECLINED"];
const RESUMABLE = ["STUCK", "FAILED", "OVER_BUDGET", "CUT_OFF"];

export const runView = ({ id = "" }, signal) =>
  new Promise((resolve, reject) => {
    const page = new RunPage(id);
    const onUpdate = (update) => {
      page.tree.update(update);
      page.isCutOff = false;
      page.paintSoon();
      resolve(page.element);
    };
    const onRest = (rest) => page.paintSoon((page.isCutOff = rest.is_cut_off));
    const onFault = (message) => {
      fill(page.element, empty("This run can't be followed", message));
      reject(new Error(message));
    };
    if (!id) return onFault("The address names no run.");
    follow(id.split("~")[0], { onUpdate, onRest, onFault }, signal);
    every(250, () => page.isLive && page.paintSoon(), signal);
  });

class RunPage {
  tree = new Tree();
  isCutOff = false;
  #chosen = {};
  #pictures = new Map();
  #asked = new Map();
  #inbox = new Inbox({ keepsClosed: false });
  #pause = 40;
  #timer;
  #graph;
  #parts = {
    title: h("div.title"),
    totals: h("dl.totals"),
    outcome: h("div", { role: "status" }),
    graph: h("div", h("p.loading", "Laying out…")),
    graphName: h("span.quiet"),
    timeline: h("div.timeline"),
    plans: h("div.scroll"),
    tree: h("div.scroll"),
    step: h("div.body.details"),
    board: h("div.body.details"),
    boardTime: h("span.quiet"),
  };

  constructor(id) {
    this.id = id;
    const parts = this.#parts;
    this.treeCard = card("Subagents", parts.tree);
    this.element = h(
      "div.page",
      [parts.title, parts.totals, parts.outcome, this.#inbox.element],
      h(
        "div.columns",
        h(
          "div.stack",
          card(["Graph", parts.graphName, legend()], parts.graph),
          card(["Timeline", timelineLegend()], parts.timeline),
          card("Plan", parts.plans),
        ),
        h(
          "div.stack.side",
          this.treeCard,
          card("Step", parts.step),
          card(["Blackboard", parts.boardTime], parts.board),
        ),
      ),
    );
  }

  get isLive() {
    return this.tree.root?.status === "RUNNING" && !this.isCutOff;
  }

  /** The longer painting takes, the less often it happens. A click in progress is left to land. */
  paintSoon() {
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      if (this.element.querySelector("button:active, summary:active")) return this.paintSoon();
      const began = performance.now();
      this.#paint();
      this.#pause = 40 + 4 * (performance.now() - began);
    }, this.#pause);
  }

  #choose = (run, step) => {
    this.#chosen = { run, step };
    this.#paint();
  };

  #paint() {
    const { tree, isCutOff } = this;
    const parts = this.#parts;
    const run = this.#chosen.run ?? tree.runs.get(this.id) ?? tree.root;
    const step = this.#chosen.step ?? streamingIn(run) ?? stepOfNote(run);
    const now = tree.clock + (this.isLive ? Math.max(0, Date.now() / 1000 - tree.at) : 0);
    const view = { tree, run, step, now, isCutOff, choose: this.#choose };
    const [picture, status] = [this.#picture(run), statusOf(tree.root, isCutOff)];
    const rootPicture = this.#picture(tree.root);
    const at = [step?.parent.id, run.id, step?.id, isCutOff];

    refill(parts.title, [status, rootPicture?.version], () => title(tree, status, rootPicture));
    refill(parts.totals, [now, tree.seq], () => totals(view));
    refill(parts.outcome, [run.id, run.status, isCutOff, picture?.version], () =>
      outcome(view, picture, (id) => this.#pointAt(id)),
    );
    refill(parts.timeline, [...at, now, tree.seq], () => timeline(view));
    refill(parts.plans, [run.id, run.decisions.length], () => plans(run));
    refill(parts.tree, [...at, [...tree.runs.values()].map((r) => r.status)], () =>
      subagents(view),
    );
    const { scrollTop, clientHeight, scrollHeight } = parts.step;
    const own = { ...view, run: step?.parent ?? run };
    refill(parts.step, [...at, step?.version], () =>
      stepDetails(own),
    );
    if (step && isStreaming(step) && scrollTop + clientHeight > scrollHeight - 40) {
      parts.step.scrollTop = parts.step.scrollHeight;
    }
    refill(parts.board, [...at, step?.until ?? own.run.values.length], () => blackboard(own));
    fill(parts.boardTime, step?.until ? `after ${step.name}` : "now");
    fill(parts.graphName, `of ${run.agent}`);
    this.treeCard.hidden = tree.runs.size < 2;
    if (picture) this.#draw(picture, view);
    this.#askOnce("questions", [...tree.runs.values()].map(openQuestions), async () => {
      this.#inbox.show((await get("questions", { run: tree.root.id, limit: 1000 })).questions);
    });
  }

  /** The latest picture of a run. One that is sketched from the journal grows with it. */
  #picture(run) {
    const known = this.#pictures.get(run);
    const growth = [run.steps.length, run.values.length, run.decisions.length];
    const version = [run.stop && run.version, known?.is_whole === false && growth];
    this.#askOnce(run, version, async () => {
      const picture = await get("run", { id: run.id }).catch((error) => ({ error, causes: [] }));
      this.#pictures.set(run, { ...picture, version });
    });
    return known && (run.stop ? known : { ...known, causes: [] });
  }

  /** Does some work for each new version of a subject, and never two at once. */
  async #askOnce(subject, version, work) {
    const [last, text] = [this.#asked.get(subject), JSON.stringify(version)];
    if (last?.isBusy || last?.text === text) return;
    this.#asked.set(subject, { isBusy: true });
    await work().finally(() => this.#asked.set(subject, { text }));
    this.paintSoon();
  }

  #draw({ graph, causes, error, is_whole, obstacle }, view) {
    const { run } = view;
    if (error)
      return refill(this.#parts.graph, error.message, () => h("p.notice.bad", error.message));
    refill(this.#parts.graph, [run.id, graph.size, graph.nodes.length, graph.edges.length], () => {
      this.#graph = new Graph(graph, ({ id }) => {
        const isIt = ({ record }) => record.keys?.some((key) => `value:${key}` === id);
        const ids = new Set(run.values.filter(isIt).map((held) => held.id));
        const made = (step) => step.made.some((each) => ids.has(each));
        const step = run.steps.findLast((each) => `step:${each.name}` === id || made(each));
        if (step) this.#choose(run, step);
      });
      const why = obstacle ?? `The code of ${run.agent} has changed since.`;
      return [
        !is_whole && h("p.verdict.quiet", `This is only what the journal shows. ${why}`),
        this.#graph.element,
      ];
    });
    markGraph(this.#graph, causes, view);
    const focus = causes.find((cause) => cause.is_root)?.about[0] ?? `step:${view.step?.name}`;
    if (focus !== this.#graph.focus) this.#graph.reveal((this.#graph.focus = focus));
  }

  #pointAt(id) {
    this.#graph.reveal(id);
    this.#graph.element.querySelector(`[data-node="${CSS.escape(id)}"]`)?.focus();
  }
}

const isStreaming = (step) =>
  callsOf(step).some(({ kind, status }) => kind === "model" && status === "RUNNING");
const streamingIn = (run) =>
  stepsOf(run).find(isStreaming) ?? childrenOf(run).map(streamingIn).find(Boolean);

/** Until the reader chooses a step: one that is under way, one that failed, or the last. */
const stepOfNote = ({ steps, stop }) =>
  steps.findLast((step) => !step.until) ??
  steps.findLast((step) => errorOf(step) && stop?.error) ??
  steps.at(-1);

const openQuestions = (run) =>
  run.steps
    .flatMap(callsOf)
    .filter(({ kind, ended }) => kind === "question" && ended === null)
    .map(({ data }) => data.question);

function title(tree, status, picture) {
  const { root } = tree;
  const isLoaded = picture?.graph && !picture.obstacle;
  const resume = { "data-key": "resume", disabled: !isLoaded, title: picture?.obstacle };
  document.title = `${root.agent} · Goalward`;
  return [
    h(
      "h1",
      isLoaded ? h("a", { href: address("agent", { name: root.agent }) }, root.agent) : root.agent,
    ),
    badge(status),
    h("span.mono.quiet", root.id),
    h("span.last"),
    !FINAL.includes(status) &&
      h("button", { "data-key": "cancel", onclick: () => cancelRun(root) }, "Cancel…"),
    RESUMABLE.includes(status) &&
      h(
        "button.primary",
        { ...resume, onclick: () => resumeRun(root, picture, tree.budget) },
        "Resume…",
      ),
  ];
}
