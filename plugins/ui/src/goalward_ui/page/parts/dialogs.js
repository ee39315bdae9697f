// Starting, resuming and cancelling a run.
import { actingForm } from "../forms/acting.js";
import { Form, send } from "../forms/form.js";
import { address } from "./address.js";
import { get, newId, post } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";
import { spending } from "./words.js";

function open(title, body, verb, { act, flag }) {
  const close = () => dialog.close();
  const buttons = h(
    "div.buttons",
    h("button.primary", verb),
    h("button", { type: "button", onclick: close }, "Close"),
  );
  const form = actingForm({ act: () => act().then(close), flag }, [h("h2", title), body], buttons);
  function onclose() {
    // The button that opened it may have gone, as Resume does once the run goes on.
    if (document.activeElement === document.body) document.querySelector("main").focus();
    keepingFocus(dialog, () => dialog.remove());
  }
  const dialog = h("dialog", { "aria-label": title, onclose }, form);
  document.body.appendChild(dialog).showModal();
}

/** A place for the form of some inputs. While one loads, the last is neither shown nor sent. */
class Inputs {
  element = h("div");
  #latest = 0;
  #loaded;

  async load(subject) {
    const request = ++this.#latest;
    fill(this.element, (this.#loaded = null));
    const loaded = await get("form", subject).catch((error) => error);
    if (request !== this.#latest) return;
    this.#loaded = loaded instanceof Error ? loaded : new Form(loaded);
    fill(this.element, this.#loaded.element ?? h("p.notice.bad", loaded.message));
  }

  get form() {
    if (this.#loaded instanceof Form) return this.#loaded;
    throw new Error(this.#loaded?.message ?? "The form is still loading.");
  }
}

export function startRun(agents, name, goal) {
  const aims = agents.flatMap((agent) => {
    const goals = Object.keys(agent.goals);
    return [...(goals.length === 1 ? [] : [""]), ...goals].map((each) => [agent.name, each]);
  });
  const [lastName, lastGoal] = JSON.parse(sessionStorage.aim ?? "[]");
  const placeOf = (agent, own) => aims.findIndex(([a, g]) => a === agent && (!own || g === own));
  const initial = Math.max(0, name ? placeOf(name, goal) : placeOf(lastName, lastGoal));
  const option = ([agent, own], at) =>
    h("option", { selected: at === initial }, `${agent}: ${own || "any goal"}`);
  const inputs = new Inputs();
  function load() {
    const [agent, subject] = aims[picker.selectedIndex];
    sessionStorage.aim = JSON.stringify([agent, subject]);
    inputs.load({ agent, subject });
  }
  const picker = h("select", { onchange: load }, aims.map(option));
  load();
  async function act() {
    const [[agent, aim], { form }] = [aims[picker.selectedIndex], inputs];
    // Kept until a reply comes, so that sending it again finds the run that may have started.
    const id = (sessionStorage.startId ??= newId());
    try {
      await send("start", { id, agent, goal: aim || null, draft: form.draft });
    } catch (error) {
      if (error.status !== 409) throw error;
      delete sessionStorage.startId;
      const link = h("a", { href: address("run", { id }) }, id);
      const text = "An earlier try did start a run. Press Start again to have a second besides ";
      throw Object.assign(new Error(text), { link });
    }
    delete sessionStorage.startId;
    form.forget();
    location.hash = address("run", { id });
  }
  const body = [h("label.field", h("span.caption", "Goal"), picker), inputs.element];
  open("Start a run", body, "Start", { act, flag: (...problem) => inputs.form.flag(...problem) });
}

export async function resumeRun(root, picture) {
  const { values, budget, warning } = await get("needs", { id: root.id });
  const given = givenValues(root, values);
  const limits = budget && new Form(budget);
  const forms = () => new Map([...given.forms(), ...(limits ? [["budget", limits]] : [])]);
  const body = [
    h("p.quiet", "Steps that failed are tried again. Finished steps keep their results."),
    warning && h("p.notice.wait", warning),
    limits &&
      h(
        "fieldset.fields",
        h("legend.caption", "New totals. Blank is no limit"),
        spending(picture.spending ?? []),
        limits.element,
      ),
    given.element,
  ];
  async function act() {
    const drafts = Object.fromEntries([...forms()].map(([name, form]) => [name, form.draft]));
    await send("resume", { id: root.id, drafts });
    for (const form of forms().values()) form.forget();
    given.forget();
  }
  const flag = ([name, ...path], problem) => forms().get(name).flag(path, problem);
  open("Resume the run", body, "Resume", { act, flag });
}

/** A tick and a form for each value that is advised, and a menu that adds any other. */
function givenValues(root, values) {
  const key = `given ${root.id}`;
  const usual = values.filter((value) => value.is_first).map((value) => value.id);
  const wanted = new Set(JSON.parse(sessionStorage.getItem(key)) ?? usual);
  const [list, rows] = [h("div.fields"), new Map()];
  function add({ id, label }) {
    const inputs = new Inputs();
    function toggle() {
      if (tick.checked) wanted.add(id);
      else wanted.delete(id);
      sessionStorage.setItem(key, JSON.stringify([...wanted]));
      inputs.element.hidden = !tick.checked;
      if (tick.checked && !rows.get(id)) {
        rows.set(id, inputs);
        inputs.load({ agent: root.agent, subject: id, run: root.id });
      }
    }
    const tick = h("input", { type: "checkbox", checked: wanted.has(id), onchange: toggle });
    list.append(h("div.fields", h("label.caption", tick, `Give it ${label}`), inputs.element));
    toggle();
  }
  const isListed = (value) => value.is_advised || wanted.has(value.id);
  const others = values.filter((value) => !isListed(value));
  function onchange() {
    const value = others.find(({ id }) => id === picker.value);
    picker.selectedOptions[0].remove();
    picker.value = "";
    wanted.add(value.id);
    add(value);
  }
  const picker = h(
    "select",
    { "aria-label": "Give it another value", onchange },
    h("option", { value: "" }, "Give it another value…"),
    others.map(({ id, label }) => h("option", { value: id }, label)),
  );
  values.filter(isListed).forEach(add);
  return {
    element: [list, others.length > 0 && picker],
    forms: () => [...rows].filter(([id]) => wanted.has(id)).map(([id, { form }]) => [id, form]),
    forget: () => sessionStorage.removeItem(key),
  };
}

export function cancelRun(root) {
  const warning = h(
    "p",
    "This ends the run and its subagents for good, and undoes the steps that can be undone.",
  );
  open("Cancel the run?", warning, "Cancel the run", {
    act: () => post("cancel", { id: root.id }),
  });
}
