import { every, get } from "../parts/api.js";
import { empty, h } from "../parts/dom.js";
import { Inbox } from "../parts/inbox.js";

const PAGE = 20;
const MOST = 1000;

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
    inbox.show(questions);
    nothing.hidden = !inbox.isEmpty;
    more.hidden = !has_more || limit === MOST;
  }
  const more = h("button", { onclick: () => load((limit += PAGE)) }, "Show older questions");
  await load();
  every(2000, load, signal);
  return h("div.page.narrow", h("div.title", h("h1", "Questions")), nothing, inbox.element, more);
}
