// Shows the view that the address names, as in #run?id=7f3a.
import { keepPlace } from "./parts/address.js";
import { every, get } from "./parts/api.js";
import { empty, h } from "./parts/dom.js";
import { agentView } from "./views/agent.js";
import { agentsView } from "./views/agents.js";
import { chatView } from "./views/chat.js";
import { questionsView } from "./views/questions.js";
import { runView } from "./views/run.js";
import { runsView } from "./views/runs.js";

const VIEWS = {
  agents: agentsView,
  agent: agentView,
  runs: runsView,
  run: runView,
  questions: questionsView,
  chat: chatView,
};
const main = document.querySelector("main");
let shown;

async function show() {
  shown?.abort();
  const { signal } = (shown = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, path) ? path : "runs";
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
  }
  document.querySelector("dialog")?.close();
  main.replaceChildren(h("p.loading", "Loading…"));
  const view = await VIEWS[name](new URLSearchParams(query), signal).catch((error) =>
    empty("This can't be shown", error.message),
  );
  if (signal.aborted) return;
  main.replaceChildren(view);
  main.focus({ preventScroll: true });
  keepPlace(main, signal);
  document.title = `${main.querySelector("h1, h2")?.textContent ?? "Run"} · Goalward`;
}

const chatLink = document.querySelector("#chat-link");
let assistants;

async function updateMenu() {
  chatLink.hidden = !(assistants ??= await get("assistants")).length;
  const { open, unread } = await get("waiting");
  const badge = document.querySelector("#waiting");
  badge.textContent = `${open.toLocaleString("en")}${unread ? "+" : ""}`;
  badge.hidden = !open;
}

const theme = document.querySelector("#theme");
theme.value = localStorage.theme ?? "";
theme.onchange = () => (localStorage.theme = document.documentElement.dataset.theme = theme.value);
theme.onchange();

document.querySelector("#skip").onclick = () => main.focus();
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (
    event.key === "/" &&
    search &&
    !event.target.matches("input:not([type=checkbox]), textarea")
  ) {
    event.preventDefault();
    search.focus();
  }
});
history.scrollRestoration = "manual";
addEventListener("hashchange", show);
show();
every(3000, updateMenu, new AbortController().signal);
