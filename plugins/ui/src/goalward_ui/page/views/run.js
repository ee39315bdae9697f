// One tree of runs, kept up to date by the server.
import { Inbox, PAGE } from "../inbox/inbox.js";
import { address, remember } from "../parts/address.js";
import { every, follow, get, Offline } from "../parts/api.js";
import { cancelRun, resumeRun } from "../parts/dialogs.js";
import { bringIntoView, card, empty, fill, h, refill } from "../parts/dom.js";
import { Graph, legend } from "../parts/graph.js";
import { badge, counted } from "../parts/words.js";
import { ROWS, subagents } from "../run/children.js";
import { markGraph, plans } from "../run/course.js";
import { outcome, totals } from "../run/outcome.js";
import { blackboard, stepDetails } from "../run/step.js";
import { timeline, timelineLegend } from "../run/timeline.js";
import { callsOf, errorOf, statusOf, stepsOf, Tree } from "../run/tree.js";

const FINAL = ["COMPLETED", "CANCELLED", "DECLINED"];
const RESUMABLE = ["STUCK", "FAILED", "OVER_BUDGET", "CUT_OFF"];

export async function runView(query, signal) {
  const id = query.get("id");
  if (!id) throw new Error("The address names no run.");
  const page = new RunPage(id, query.get("step"), Number(query.get("rows")) || ROWS);
  await followed(page, id, signal);
  every(2000, () => page.updateQuestions(), signal);
  return page.element;
}

/** Only a run's graph and its plans, to go beside something else. */
export function planView(id, signal) {
  const page = new RunPage(id, null, ROWS, { isBeside: true });
  followed(page, id, signal).catch(() => {}); // Its element says what is wrong.
  return page.element;
}

/** Keeps a page up to date, and resolves once it has something to show. */
const followed = (page, id, signal) =>
  new Promise((resolve, reject) => {
    const onUpdate = (update) => {
      page.tree.update(update);
      page.isCutOff = false;
      page.paintSoon();
      resolve();
    };
    const onRest = (rest) => page.paintSoon((page.isCutOff = rest.is_cut_off));
    const onFault = (message) => {
      fill(page.element, empty("This run can't be followed", message));
      reject(new Error(message));
    };
    follow(id.split("~")[0], { onUpdate, onRest, onFault }, signal);
    every(250, () => page.isLive && page.paintSoon(), signal);
  });

class RunPage {
  tree = new Tree();
  isCutOff = false;
  #chosen;
  #pictures = new Map();
  #asked = new Map();
  #inbox;
  #pause = 40;
  #timer;
  #graph;
  #parts = {
    title: h("div.title"),
    totals: h("dl.totals"),
    outcome: h("div", { role: "status" }),
    status: h("span"),
    others: h("div"),
    graph: h("div", h("p.loading", "Laying out…")),
    graphName: h("span.quiet"),
    timeline: h("div.timeline"),
    plans: h("div.scroll"),
    tree: h("div.scroll"),
    step: h("div.body.details"),
    board: h("div.body.details"),
    boardTime: h("span.quiet"),
  };

  constructor(id, step, rows, { isBeside = false } = {}) {
    this.isBeside = isBeside;
    const parts = this.#parts;
    const [root] = id.split("~");
    this.#chosen = { id, step, rows };
    this.#inbox = new Inbox({ run: root, order: "oldest" }, ({ more }) => {
      const link = h(
        "a",
        { href: address("questions", { search: `${root}~` }) },
        counted(more, "more question"),
      );
      refill(parts.others, more, () => more > 0 && link);
    });
    this.stepCard = card("Step", parts.step);
    this.treeCard = card("Subagents", parts.tree);
    this.element = isBeside ? this.#inBrief() : this.#inFull();
  }

  #inBrief() {
    const parts = this.#parts;
    const link = h("a.last", { href: address("run", { id: this.#chosen.id }) }, "Open the run");
    return h(
      "div.stack",
      card(["Plan", parts.status, link], parts.plans),
      card(["Graph", parts.graphName], parts.graph),
    );
  }

  #inFull() {
    const parts = this.#parts;
    return h(
      "div.page",
      [parts.title, parts.totals, parts.outcome, this.#inbox.element, parts.others],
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
          this.stepCard,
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

  async updateQuestions() {
    if (this.isBeside || (this.tree.root.is_over && !this.#inbox.size)) return;
    const { more } = await this.#inbox.update();
    const room = PAGE - this.#inbox.openCards;
    if (more > 0 && room > 0) await this.#inbox.more(room);
  }

  #note(choice) {
    const { rows, ...chosen } = Object.assign(this.#chosen, choice);
    remember("run", { ...chosen, rows: rows > ROWS && rows });
    this.#paint();
  }

  #choose = (run, step) => {
    if (this.isBeside) return (location.hash = address("run", { id: run.id, step: step?.id }));
    this.#note({ id: run.id, step: step?.id });
    bringIntoView(step ? this.stepCard : this.#parts.outcome);
  };

  #paint() {
    const { tree, isCutOff } = this;
    const parts = this.#parts;
    const { rows } = this.#chosen;
    const run = tree.runs.get(this.#chosen.id) ?? tree.root;
    const chosen = stepsOf(run).find(({ id }) => id === this.#chosen.step);
    const step = chosen ?? streamingIn(run) ?? stepOfNote(run);
    const now = tree.clock + (this.isLive ? Math.max(0, Date.now() / 1000 - tree.at) : 0);
    const showMore = () => this.#note({ rows: rows + 5 * ROWS });
    const view = { tree, run, step, now, isCutOff, rows, choose: this.#choose, showMore };
    const [picture, status] = [this.#picture(run), statusOf(tree.root, isCutOff)];
    const rootPicture = this.#picture(tree.root);
    const at = [step?.parent.id, run.id, step?.id, isCutOff];

    refill(parts.title, [status, tree.root.stopped_at, rootPicture?.version], () =>
      title(tree, status, rootPicture),
    );
    if (!this.isBeside && this.element.isConnected)
      document.title = `${tree.root.agent} · Goalward`;
    refill(parts.status, status, () => badge(status));
    refill(parts.totals, [now, tree.seq], () => totals(view));
    refill(parts.outcome, [run.id, run.status, run.stopped_at, isCutOff, picture?.version], () =>
      outcome(view, picture, (id) => this.#pointAt(id)),
    );
    refill(parts.timeline, [...at, now, tree.seq], () => timeline(view));
    refill(parts.plans, [run.id, run.decisions.length], () =>
      plans(run, { isNewestFirst: this.isBeside }),
    );
    refill(parts.tree, [run.id, isCutOff, rows, tree.stirred], () => subagents(view));
    const { scrollTop, clientHeight, scrollHeight } = parts.step;
    const own = { ...view, run: step?.parent ?? run };
    refill(parts.step, [...at, step?.version, own.run.steps.length], () => stepDetails(own));
    if (step && isStreaming(step) && scrollTop + clientHeight > scrollHeight - 40) {
      parts.step.scrollTop = parts.step.scrollHeight;
    }
    refill(parts.board, [...at, step?.until ?? own.run.values.length], () => blackboard(own));
    fill(parts.boardTime, step?.until ? `after ${step.name}` : "now");
    fill(parts.graphName, `of ${run.agent}`);
    this.treeCard.hidden = tree.runs.size < 2;
    if (picture) this.#draw(picture, view);
    this.#askOnce("questions", tree.stirred, () => this.updateQuestions());
  }

  /** The latest picture of a run. One that is sketched from the journal grows with it. */
  #picture(run) {
    const known = this.#pictures.get(run);
    const growth = [run.steps.length, run.values.length, run.decisions.length];
    const version = [run.stopped_at, known?.is_whole === false && growth];
    this.#askOnce(run, version, async () => {
      const picture = await get("run", { id: run.id, only_used: this.isBeside }).catch((error) => {
        if (error instanceof Offline) throw error;
        return { error, causes: [] };
      });
      this.#pictures.set(run, { ...picture, version });
    });
    return known && (run.stop ? known : { ...known, causes: [], refused: [] });
  }

  /** Does some work for each new version of a subject, and never two at once. */
  async #askOnce(subject, version, work) {
    const [last, text] = [this.#asked.get(subject), JSON.stringify(version)];
    if (last?.isBusy || last?.text === text) return;
    this.#asked.set(subject, { isBusy: true });
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Offline)) reportError(error);
      else
        return setTimeout(
          () => this.#asked.delete(subject) && this.element.isConnected && this.paintSoon(),
          2000,
        );
    }
    this.#asked.set(subject, { text });
    this.paintSoon();
  }

  #draw(picture, view) {
    const { graph, causes, error, is_whole, obstacle } = picture;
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
        !is_whole &&
          !this.isBeside &&
          h("p.verdict.quiet", `This is only what the journal shows. ${why}`),
        this.#graph.element,
      ];
    });
    markGraph(this.#graph, picture, view);
    const focus =
      causes.find((cause) => cause.is_root)?.about[0] ??
      `step:${picture.refused[0] ?? view.step?.name}`;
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
  stepsOf(run).find(isStreaming) ??
  run.steps
    .flatMap((step) => (step.items ? [] : step.children))
    .map(streamingIn)
    .find(Boolean);

/** Until the reader chooses a step: one that is under way, one that failed, or the last. */
const stepOfNote = ({ steps, stop }) =>
  steps.findLast((step) => !step.until) ??
  steps.findLast((step) => errorOf(step) && stop?.error) ??
  steps.at(-1);

function title(tree, status, picture) {
  const { root } = tree;
  const isLoaded = picture?.graph && !picture.obstacle;
  const resume = { "data-key": "resume", disabled: !isLoaded, title: picture?.obstacle };
  // An undo that has failed can be tried again, even after the run has ended.
  const isLeft = Boolean(root.stop?.left);
  const onclick = () =>
    resumeRun(root, picture).catch((error) => error instanceof Offline || reportError(error));
  return [
    h(
      "h1",
      isLoaded ? h("a", { href: address("agent", { name: root.agent }) }, root.agent) : root.agent,
    ),
    badge(status),
    h("span.mono.quiet", root.id),
    h("span.last"),
    (isLeft || !FINAL.includes(status)) &&
      h("button", { "data-key": "cancel", onclick: () => cancelRun(root) }, "Cancel…"),
    (isLeft || RESUMABLE.includes(status)) &&
      h("button.primary", { ...resume, onclick }, "Resume…"),
  ];
}
