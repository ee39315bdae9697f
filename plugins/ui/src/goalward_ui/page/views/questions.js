import { every, get } from "../parts/api.js";
import { empty, h } from "../parts/dom.js";
import { Inbox } from "../parts/inbox.js";

const PAGE = 20;
const MOST = 1000;

async function openIn(run) {
  try {
    return (await get("questions", { run, limit: MOST })).questions;
  } catch (error) {
    if (error.cause === 404) return []; // The run has been pruned.
    throw error;
  }
}

export async function questionsView(_, signal) {
  const inbox = new Inbox({ keepsClosed: true });
  const nothing = empty(
    "Nothing is waiting for you",
    "A run asks here when it comes to a step with ",
    h("code", "confirm="),
    ", or one that returns ",
    h("code", "WaitFor"),
    ".",
  );
  let limit = PAGE;
  async function load() {
    const { questions, has_more } = await get("questions", { limit });
    // Newer questions may have pushed one off the list, which doesn't close it.
    const unlisted = has_more ? inbox.openBesides(questions) : [];
    const runs = new Set(unlisted.map((id) => id.split("~")[0]));
    const older = (await Promise.all([...runs].map(openIn))).flat();
    inbox.show([...questions, ...older.filter(({ id }) => unlisted.includes(id))]);
    nothing.hidden = !inbox.isEmpty;
    more.hidden = !has_more || limit === MOST;
  }
  const more = h("button", { onclick: () => load((limit += PAGE)) }, "Show older questions");
  await load();
  every(2000, load, signal);
  return h("div.page.narrow", h("div.title", h("h1", "Questions")), nothing, inbox.element, more);
}
