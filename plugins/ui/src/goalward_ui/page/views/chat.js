// A conversation with an assistant, beside the plan of the request that it has come to.
import { address, remember } from "../parts/address.js";
import { every, get, newId, Offline, post } from "../parts/api.js";
import { bringIntoView, card, empty, fill, fold, h, refill } from "../parts/dom.js";
import { counted, moment, value } from "../parts/words.js";
import { planView } from "./run.js";

const PRESSED = { approve: "Approved", decline: "Declined", drop: "Dropped the request" };
// The server lets the page write only in a conversation whose id starts so.
const ownId = () => `page-${newId()}`;

export async function chatView(query, signal) {
  const names = await get("assistants");
  const assistant = query.get("assistant") ?? names[0];
  if (!assistant) {
    const command = h("code", "goalward ui examples/shop.py");
    return empty("No assistant is loaded", "With the chat extra installed, try ", command, ".");
  }
  const desk = await get("conversations", { assistant });
  const talk = { assistant, id: query.get("id") ?? ownId() };
  const goals = new Map(desk.goals);
  const [log, plan] = [h("ol.log", { role: "log" }), h("div.stack")];
  const writing = composer(talk, send);
  let pinned = query.get("run");
  let [turns, latest] = [[], 0];
  let following;

  async function send(message, key) {
    await post("say", { ...talk, message, key });
    pinned = null;
    await load();
  }

  async function load() {
    const request = ++latest;
    const found = await post("conversation", talk);
    if (request !== latest) return;
    turns = found.turns;
    writing.allow(found.is_own);
    paint(found.is_own);
  }

  function paint(isOwn) {
    const run = pinned ?? turns.findLast((turn) => turn.run)?.run;
    const press = (command, subject) => writing.press({ command, subject });
    function pin(id) {
      pinned = id;
      paint(isOwn);
      bringIntoView(plan);
    }
    const count = log.children.length;
    refill(log, [turns, run], () => [
      !turns.length && h("li.reply", "Write a message, or choose:", choices([...goals], press)),
      turns.map((turn, at) => [
        sent(turn, goals),
        reply(turn, at, goals, isOwn && at === turns.length - 1 && press, turn.run !== run && pin),
      ]),
    ]);
    // At first it isn't in the page yet, and has no height.
    if (log.children.length !== count)
      requestAnimationFrame(() => log.scrollTo(0, log.scrollHeight));
    if (!signal.aborted) remember("chat", { ...talk, run: pinned });
    refill(plan, run ?? "", () => follow(run));
  }

  function follow(run) {
    following?.abort();
    if (!run) return card("Plan", h("p.body.quiet", "A request's plan is drawn here."));
    following = new AbortController();
    return planView(run, AbortSignal.any([signal, following.signal]));
  }

  await load();
  every(2000, load, signal);
  // The address is made afresh each time, as the same one would not show the view again.
  const another = () => (location.hash = address("chat", { assistant, id: ownId() }));
  return h(
    "div.page",
    h(
      "div.title",
      h("div", h("h1", assistant), h("p.quiet", desk.description)),
      h("span.last"),
      names.length > 1 &&
        menu(
          "Assistant",
          assistant,
          names.map((name) => [name, name]),
          (name) => ({ assistant: name }),
        ),
      menu("Conversation", talk.id, listed(desk, talk.id), (id) => ({ assistant, id })),
      h("button", { onclick: another }, "New conversation"),
    ),
    h("div.halves", card("Conversation", log, writing.element), plan),
  );
}

function listed({ conversations }, own) {
  const rows = conversations.map(({ id, turns }) => [id, `${id} · ${counted(turns, "turn")}`]);
  return conversations.some(({ id }) => id === own) ? rows : [[own, own], ...rows];
}

function menu(label, chosen, options, queryFor) {
  const onchange = ({ target }) => (location.hash = address("chat", queryFor(target.value)));
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

const choices = (goals, press) =>
  h(
    "div.counts",
    goals.map(([goal, title]) => h("button", { onclick: () => press("pursue", goal) }, title)),
  );

function sent({ message, commands }, goals) {
  const pressed = commands.map(
    ({ command, goal }) => PRESSED[command] ?? goals.get(goal) ?? command,
  );
  return (message ?? pressed[0]) && h("li.sent.text", message ?? h("em", pressed.join(", ")));
}

/** Only the last reply has buttons to `press`, and one whose plan isn't drawn can `pin` it. */
function reply(turn, at, goals, press, pin) {
  const { text, needs, question, run, ignored } = turn;
  const onclick = (command) => (event) => event.detail < 2 && press(command, question);
  return h(
    "li.reply",
    h("p.text", text),
    press &&
      choices(
        turn.choices.map((goal) => [goal, goals.get(goal) ?? goal]),
        press,
      ),
    press &&
      question &&
      h(
        "div.buttons",
        h("button.primary", { onclick: onclick("approve") }, "Approve"),
        h("button", { onclick: onclick("decline") }, "Decline"),
      ),
    ignored.map((line) => h("small.text", `Ignored: ${line}`)),
    h(
      "small",
      moment(turn.at),
      needs.length > 0 && ` · asks for ${needs.join(", ")}`,
      run && pin && [" ", h("button.chip", { onclick: () => pin(run) }, "Show its plan")],
    ),
    turn.message &&
      turn.commands.length > 0 &&
      fold(`meaning ${at}`, h("small", "Taken to mean"), value(turn.commands)),
  );
}

/** A message keeps its key until it has a reply, so that sending it again is harmless. */
function composer({ assistant, id }, send) {
  const store = `message ${assistant} ${id}`;
  const fault = h("p.notice.bad", { role: "alert", hidden: true });
  const note = h("p.quiet", "This conversation was begun elsewhere, so it can only be read here.");
  const box = h("textarea", { rows: 1, "aria-label": "Message", placeholder: "Message" });
  let unanswered;
  box.value = sessionStorage.getItem(store) ?? "";
  box.oninput = () => sessionStorage.setItem(store, box.value);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  async function press(message) {
    if (form.ariaBusy) return;
    const text = JSON.stringify(message);
    unanswered = unanswered?.text === text ? unanswered : { text, key: newId() };
    form.ariaBusy = fault.hidden = true;
    try {
      await send(message, unanswered.key);
      unanswered = null;
      if (box.value === message) box.oninput((box.value = ""));
    } catch (error) {
      fill(
        fault,
        error instanceof Offline ? "No reply came. It is safe to send again." : error.message,
      );
      fault.hidden = false;
    }
    form.ariaBusy = null;
  }
  function onsubmit(event) {
    event.preventDefault();
    if (box.value.trim()) press(box.value);
  }
  const form = h("form.composer", { onsubmit }, box, h("button.primary", "Send"));
  function allow(isOwn) {
    form.hidden = !isOwn;
    note.hidden = isOwn;
  }
  return { element: h("div.body.writing", fault, form, note), press, allow };
}
