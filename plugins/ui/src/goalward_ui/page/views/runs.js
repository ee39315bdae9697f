import { address, remember } from "../parts/address.js";
import { every, get } from "../parts/api.js";
import { startRun } from "../parts/dialogs.js";
import { empty, h, refill } from "../parts/dom.js";
import { badge, moment, spoken } from "../parts/words.js";

const STATUSES =
  "RUNNING CUT_OFF WAITING STUCK FAILED OVER_BUDGET DECLINED CANCELLED COMPLETED".split(" ");

export async function runsView(query, signal) {
  const agents = await get("agents");
  const suggestions = h("datalist", { id: "agent-names" });
  const results = h("div");
  let page = Number(query.get("page")) || 1;
  let latest = 0;

  const turnTo = (next) => {
    page = next;
    remember("runs", { ...chosen(), page: page > 1 && page });
    return load();
  };
  const option = (status) =>
    h("option", { value: status, selected: status === query.get("status") }, spoken(status));
  const field = (name, label, more) =>
    h("input", {
      type: "search",
      name,
      value: query.get(name),
      placeholder: label,
      "aria-label": label,
      ...more,
    });
  const filters = h(
    "form.filters",
    { role: "search", oninput: () => turnTo(1), onsubmit: (event) => event.preventDefault() },
    field("prefix", "Start of an id"),
    field("agent", "Agent", { list: suggestions.id }),
    h(
      "select",
      { name: "status", "aria-label": "Status" },
      h("option", { value: "" }, "Any status"),
      STATUSES.map(option),
    ),
    suggestions,
  );
  const chosen = () => Object.fromEntries(new FormData(filters));

  async function load() {
    const request = ++latest;
    const found = await get("runs", { ...chosen(), page });
    if (request !== latest) return;
    const isFiltered = page > 1 || Object.values(chosen()).some(Boolean);
    refill(suggestions, found.agents, () => found.agents.map((value) => h("option", { value })));
    refill(results, [found, page, isFiltered], () => [
      found.runs.length ? table(found.runs) : nothing(isFiltered, agents),
      (page > 1 || found.has_more) && pager(page, found.has_more, turnTo),
    ]);
  }
  await load();
  every(2000, load, signal);
  const start =
    agents.length > 0 &&
    h("button.primary.last", { onclick: () => startRun(agents) }, "Start a run");
  return h("div.page", h("div.title", h("h1", "Runs"), start), filters, results);
}

function table(runs) {
  const row = (run) =>
    h(
      "tr",
      h("td", h("a.mono", { href: address("run", { id: run.id }), "data-key": run.id }, run.id)),
      h("td", run.agent),
      h("td", badge(run.is_cut_off ? "CUT_OFF" : run.status)),
      h("td.quiet", moment(run.updated_at)),
    );
  const heads = ["Run", "Agent", "Status", "Last change"].map((name) => h("th", name));
  return h("div.card", h("table.runs", h("thead", h("tr", heads)), h("tbody", runs.map(row))));
}

function pager(page, hasMore, turnTo) {
  const button = (text, next, isOpen) =>
    h(
      "button",
      {
        "data-key": text,
        disabled: !isOpen,
        onclick: () => turnTo(next).then(() => scrollTo(0, 0)),
      },
      text,
    );
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    button("Newer", page - 1, page > 1),
    h("span.quiet", `Page ${page}`),
    button("Older", page + 1, hasMore),
  );
}

function nothing(isFiltered, agents) {
  if (isFiltered) return empty("No run matches", "Clear a filter. An agent's name must be whole.");
  return empty(
    "No runs yet",
    agents.length ? "Start one above, or with " : "Start one with ",
    h("code", "goalward run TARGET"),
    ". It appears here at once, if it uses the same store.",
  );
}
