// The inbox: every open question, to search, filter and work through.
import { Inbox, PAGE } from "../inbox/inbox.js";
import { remember } from "../parts/address.js";
import { every } from "../parts/api.js";
import { empty, fill, h, refill } from "../parts/dom.js";
import { counted } from "../parts/words.js";

const [HOUR, DAY, MOST] = [3600, 86400, 1000];
const MENUS = {
  agent: ["Agent", [["", "Any agent"]]],
  approver: [
    "Approver",
    [
      ["", "Any approver"],
      ["~", "No approver named"],
    ],
  ],
  older: [
    "Age",
    [
      ["", "Any age"],
      [HOUR, "Over an hour old"],
      [DAY, "Over a day old"],
      [7 * DAY, "Over a week old"],
    ],
  ],
  due: [
    "Deadline",
    [
      ["", "Any deadline"],
      [HOUR, "Due in an hour"],
      [DAY, "Due in a day"],
      [7 * DAY, "Due in a week"],
    ],
  ],
  order: [
    "Order",
    [
      ["", "Newest first"],
      ["oldest", "Oldest first"],
      ["deadline", "Deadline first"],
    ],
  ],
};

export async function questionsView(query, signal) {
  const [list, count] = [h("div"), h("span.quiet")];
  const [notices, nothing] = [h("div.stack"), h("div")];
  const arrivals = h("div.arrivals", { role: "status" });
  const more = h("button", { onclick: () => inbox.more().then(note) }, "Show more");
  const filters = filterBar(query, () => load());
  let inbox;
  let wasPartial = false;

  const chosen = () => Object.fromEntries([...new FormData(filters)].filter(([, value]) => value));
  const note = () => remember("questions", { ...chosen(), shown: inbox.size > PAGE && inbox.size });

  async function load(limit = PAGE) {
    const own = new Inbox(chosen(), (tally) => own === inbox && show(tally));
    [inbox, wasPartial] = [own, false];
    // Until the new list comes, the old one's buttons would answer what the filters don't name.
    list.inert = true;
    const page = await own.more(limit).finally(() => own === inbox && (list.inert = false));
    if (own !== inbox) return;
    fill(list, own.element);
    addOptions(filters.elements.agent, page.agents);
    addOptions(filters.elements.approver, page.approvers);
    if (!signal.aborted) note();
  }

  function show({ open, more: others, arrivals: arrived, unread, faults }) {
    wasPartial ||= unread > 0;
    const isStale = arrived > 0 || (wasPartial && !unread);
    const news = arrived ? counted(arrived, "new question") : "Every run has now been read";
    const onclick = () => load().then(() => scrollTo(0, 0));
    fill(count, `${open.toLocaleString("en")} open`);
    more.hidden = !others;
    refill(
      arrivals,
      isStale && news,
      () => isStale && h("button.primary", { onclick }, `${news}. Show`),
    );
    refill(notices, [unread, faults], () => [
      unread > 0 &&
        h("p.notice.busy", `Still reading ${counted(unread, "run")}, so the list isn't whole.`),
      faults.map((fault) => h("p.notice.bad", fault)),
    ]);
    const isEmpty = !inbox.size && !open && !unread;
    refill(nothing, isEmpty && chosen(), () => isEmpty && nothingFound(chosen()));
  }

  await load(Math.min(MOST, Math.max(1, Math.floor(query.get("shown")) || PAGE)));
  every(1500, async () => ((await inbox.update()).open > 0 && !inbox.size ? load() : null), signal);
  const title = h("div.title", h("h1", "Questions"), count);
  return h("div.page.narrow", title, filters, notices, arrivals, nothing, list, more);
}

function filterBar(query, oninput) {
  const menu = ([name, [label, options]]) => {
    const option = ([value, text]) => h("option", { value }, text);
    const select = h("select", { name, "aria-label": label }, options.map(option));
    addOptions(select, [query.get(name) ?? ""]);
    select.value = query.get(name) ?? "";
    return select;
  };
  const label = "Search messages, values and ids";
  const search = { type: "search", name: "search", value: query.get("search") };
  return h(
    "form.filters",
    { role: "search", oninput, onsubmit: (event) => event.preventDefault() },
    h("input.wide", { ...search, placeholder: label, "aria-label": label }),
    Object.entries(MENUS).map(menu),
  );
}

function addOptions(select, names) {
  const known = new Set([...select.options].map((option) => option.value));
  select.append(
    ...names.filter((name) => !known.has(name)).map((value) => h("option", { value }, value)),
  );
}

function nothingFound({ order, ...filters }) {
  if (Object.keys(filters).length) return empty("No question matches", "Clear a filter.");
  return empty(
    "Nothing is waiting for you",
    ["A run asks here when it comes to a step with ", h("code", "confirm=")],
    [", or one that returns ", h("code", "WaitFor"), "."],
  );
}
