// One step: what it asked of models, tools and people, and the blackboard as it left it.
import { fold, h } from "../parts/dom.js";
import { badge, counted, dollars, duration, facts, value } from "../parts/words.js";
import { statusOf } from "./journal.js";
import { usage } from "./timeline.js";

const ROLES = { human: "Prompt", system: "System", ai: "Model", tool: "Tool result" };

const failure = (error, key) => [
  h("p.notice.bad", error.message ?? error, error.where && ` (${error.where})`),
  error.traceback && fold(key, "Traceback", h("pre", error.traceback)),
];

function said(role, content) {
  const blocks = [content].flat().map((block) => (block?.type === "text" ? block.text : block));
  return h("div.said", h("h4", role), blocks.map(value));
}

const CALLS = {
  streaming: (call) => [
    ["Model", "streaming"],
    h("div.said.streaming", h("h4", "Reply so far"), h("span.text", call.text)),
  ],
  unfinished: (call) => [["Model", "broken off"], said("Reply so far", call.text)],
  model: (call) => [
    [
      call.model,
      duration(call.seconds),
      counted(call.tokens, "token"),
      call.usd === null ? "no price" : dollars(call.usd),
    ],
    call.messages.map((message) => said(ROLES[message.role] ?? message.role, message.content)),
    call.reply?.content?.length > 0 && said("Reply", call.reply.content),
    call.reply?.tool_calls?.map((wish) => said(`Calls ${wish.name}`, [wish.args])),
    !call.reply && call.text && said("Reply so far", call.text),
    call.cut_off && failure("The reply was cut off at the model's token limit."),
    call.withheld && failure("The model or its filter withheld the reply."),
    call.error && failure(call.error),
    call.tokens > 0 && h("small", `${call.input_tokens} tokens in, ${call.output_tokens} out`),
  ],
  tool: (call) => [
    ["Tool", call.tool],
    said("Arguments", [call.arguments]),
    call.error ? failure(call.error) : said("Result", [call.result]),
  ],
  question: ({ message, values, answer }) => [
    [
      "Question",
      answer
        ? `${answer.accepted ? "accepted" : "declined"} by ${answer.by ?? "a person"}`
        : "not answered",
    ],
    said("Asked", message),
    Object.keys(values).length > 0 && said("Values", [values]),
    answer?.value && said("Answer", [answer.value.data]),
  ],
  once: (call) => [["Once", call.name], value(call.value.data)],
  retry: (call, key) => [["Retried"], failure(call.error, `${key} traceback`)],
};

function callView(call, key, isCutOff) {
  if (call.kind === "progress") return h("p.progress.text", call.text);
  const kind = call.kind === "streaming" && isCutOff ? "unfinished" : call.kind;
  const [[title, ...notes], ...body] = CALLS[kind](call, key);
  const summary = [h("strong", title), notes.map((text) => h("span.quiet", ` · ${text}`))];
  return fold(key, summary, h("div.call", body), true);
}

export function stepDetails({ run, step, now, isCutOff, choose }) {
  if (!step) return h("p.quiet", "No step has started.");
  const used = usage([step], now);
  const key = `${run.id} ${step.id}`;
  const child = (each) => h("button.chip", { onclick: () => choose(each) }, each.agent);
  const handed = Object.values(step.inputs)
    .flat()
    .filter((id) => id in run.handed);
  return [
    h("h3.mono", step.name, " ", step !== run.planning && badge(statusOf(step, isCutOff))),
    facts([
      step.end !== undefined && [
        "Time",
        `${duration(used.code)} in code, ${duration(used.model)} in models`,
      ],
      used.tokens > 0 && [
        "Used",
        `${counted(used.tokens, "token")}, ${used.isUnpriced ? "no price" : dollars(used.usd)}`,
      ],
      step.children.length > 0 && ["Subagents", step.children.map(child)],
      ...handed.map((id) => ["Was handed", value(run.handed[id].data)]),
    ]),
    step.error && failure(step.error, `${key} error`),
    step.calls.map((call, at) => callView(call, `${key} ${at}`, isCutOff)),
  ];
}

export function blackboard({ run, step }) {
  const until = step?.endSeq ?? Infinity;
  const read = new Set(Object.values(step?.inputs ?? {}).flat());
  const entry = (held) => {
    const isNew = step?.made.includes(held.id);
    const fate = held.until <= until && held.fate;
    const summary = [
      h(fate ? "s.mono" : "strong.mono", held.name ?? held.type),
      h("span.quiet", held.name && ` ${held.type}`, held.by ? ` from ${held.by} ` : " given "),
      isNew && h("span.badge.good", "made"),
      read.has(held.id) && h("span.badge.busy", "read"),
      fate && h("span.badge.plain", fate),
    ];
    const isOpen = Boolean(!step || isNew || read.has(held.id));
    return fold(
      `${run.id} ${step?.id} ${held.id}`,
      summary,
      h("div.call", value(held.data)),
      isOpen,
    );
  };
  const values = [...run.board.values()].filter(({ since }) => since <= until);
  return values.length ? values.reverse().map(entry) : h("p.quiet", "The blackboard is empty.");
}
