// Starting, resuming and cancelling a run.
import { get, post } from "./api.js";
import { address, fill, h, keepingFocus } from "./dom.js";
import { formFor } from "./forms.js";

const LIMIT = { anyOf: [{ type: "number", minimum: 0 }, { type: "null" }] };
const COUNT = { anyOf: [{ type: "integer", minimum: 0 }, { type: "null" }] };
const DEPTH = { ...COUNT.anyOf[0], description: "There is always a limit. Blank is the default." };
const BUDGET = {
  properties: { actions: COUNT, tokens: COUNT, usd: LIMIT, seconds: LIMIT, depth: DEPTH },
};

/** A form that does `act(submitter)` once at a time, and shows what went wrong. */
export function actingForm(act, ...children) {
  const problem = h("p.notice.bad", { role: "alert", hidden: true });
  let isBusy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    form.ariaBusy = isBusy = problem.hidden = true;
    try {
      await act(event.submitter);
    } catch (error) {
      fill(problem, error.message);
      problem.hidden = false;
    }
    form.ariaBusy = isBusy = false;
  }
  const form = h("form.fields", { onsubmit }, children.slice(0, -1), problem, children.at(-1));
  return form;
}

function open(title, body, verb, act) {
  const close = () => dialog.close();
  const buttons = h(
    "div.buttons",
    h("button.primary", verb),
    h("button", { type: "button", onclick: close }, "Close"),
  );
  const form = actingForm(() => act().then(close), h("h2", title), body, buttons);
  function onclose() {
    // The button that opened it may have gone, as Resume does once the run goes on.
    if (document.activeElement === document.body) document.querySelector("main").focus();
    keepingFocus(dialog, () => dialog.remove());
  }
  const dialog = h("dialog", { "aria-label": title, onclose }, form);
  document.body.appendChild(dialog).showModal();
}

/** A menu, and beneath it the form for what `subjectOf(choice)` names. */
function chooser(label, choices, initial, subjectOf) {
  const body = h("div");
  let form;
  async function load() {
    const choice = picker.value;
    const subject = subjectOf(choice);
    const loading = subject ? get("schema", subject) : Promise.resolve();
    const schema = await (form = loading.catch((error) => error));
    if (choice !== picker.value) return;
    form = schema instanceof Error ? schema : schema && formFor(schema);
    fill(body, form?.element, form instanceof Error && h("p.notice.bad", form.message));
  }
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === initial }, text),
  );
  const picker = h("select", { onchange: load }, options);
  load();
  function read() {
    if (form && !form.read) throw new Error(form.message ?? "The form is still loading.");
    return [picker.value, form?.read()];
  }
  return { element: [h("label.field", h("span.caption", label), picker), body], read };
}

export function startRun(agents, name = agents[0].name, goal = "") {
  const aims = agents.flatMap((agent) => {
    const goals = Object.keys(agent.goals);
    return [...goals, ...(goals.length === 1 ? [] : [""])].map((each) => [agent.name, each]);
  });
  const choices = aims.map(([agent, own], at) => [`${at}`, `${agent}: ${own || "any goal"}`]);
  const at = aims.findIndex(([agent, own]) => agent === name && (!goal || own === goal));
  const form = chooser("Goal", choices, `${at}`, (n) => ({
    agent: aims[n][0],
    subject: aims[n][1],
  }));
  open("Start a run", form.element, "Start", async () => {
    const [chosen, filled] = form.read();
    const [agent, aim] = aims[chosen];
    const run = await post("start", { agent, goal: aim || null, arguments: filled });
    location.hash = address("run", { id: run.id });
  });
}

export function resumeRun(root, picture, budget) {
  const values = picture.is_whole ? picture.graph.nodes.filter((n) => n.kind === "value") : [];
  const cure = root.status === "STUCK" && picture.causes.findLast((cause) => cause.cure)?.cure;
  const choices = [["", "Nothing new"], ...values.map((node) => [node.id, node.label])];
  const subjectOf = (subject) => subject && { agent: root.agent, subject };
  const input = chooser("Give it", choices, cure || "", subjectOf);
  const limits = root.status === "OVER_BUDGET" && formFor(BUDGET, budget ?? {});
  const body = [
    h("p.quiet", "Steps that failed are tried again. Finished steps keep their results."),
    picture.warning && h("p.notice.wait", picture.warning),
    limits && h("fieldset.fields", h("legend", "New totals. Blank is no limit"), limits.element),
    input.element,
  ];
  open("Resume the run", body, "Resume", async () => {
    const [node, filled] = input.read();
    const inputs = node ? { [node]: filled } : {};
    await post("resume", { id: root.id, inputs, budget: limits ? limits.read() : null });
  });
}

export function cancelRun(root) {
  const warning = h("p", "This ends the run and its subagents for good. It can't be resumed.");
  open("Cancel the run?", warning, "Cancel the run", () => post("cancel", { id: root.id }));
}
