// One step: what it asked of models, tools and people, and the blackboard as it left it.
import { fold, h } from "../parts/dom.js";
import {
  badge,
  counted,
  dollars,
  duration,
  facts,
  glimpse,
  moment,
  value,
} from "../parts/words.js";
import { counts, isCrowd } from "./children.js";
import { usage } from "./timeline.js";
import { isPlanner, statusOf } from "./tree.js";

const ROLES = { human: "Prompt", system: "System", ai: "Model", tool: "Tool result" };

const failure = (error, key) => [
  h("p.notice.bad", error.message ?? error, error.where && ` (${error.where})`),
  error.traceback && fold(key, "Traceback", h("pre", error.traceback)),
];

const said = (role, ...values) => h("div.said", h("h4", role), values.map(value));

/** Only a message has blocks. Elsewhere, `type: "text"` is somebody's own data. */
const message = (role, content) =>
  said(role, ...[content].flat().map((block) => (block?.type === "text" ? block.text : block)));

function awaited(title, { until }, { status }, done) {
  const state = { WAITING: "waiting", COMPLETED: done, EXPIRED: "expired" }[status] ?? "given up";
  return [
    [title, state],
    until ? h("p", "Until ", moment(Date.parse(until) / 1000)) : h("p", "No deadline"),
  ];
}

const CALLS = {
  streaming: (_, { text }) => [
    ["Model", "streaming"],
    h("div.said.streaming", h("h4", "Reply so far"), h("span.text", text)),
  ],
  unfinished: (_, { text }) => [["Model", "broken off"], said("Reply so far", text)],
  model: (call, { text }) => [
    [
      call.model,
      duration(call.seconds),
      counted(call.tokens, "token"),
      call.usd === null ? "no price" : dollars(call.usd),
    ],
    call.messages.map(({ role, content }) => message(ROLES[role] ?? role, content)),
    call.reply?.content?.length > 0 && message("Reply", call.reply.content),
    call.reply?.tool_calls?.map((wish) => said(`Calls ${wish.name}`, wish.args)),
    !call.reply && text && said("Reply so far", text),
    call.cut_off && failure("The reply was cut off at the model's token limit."),
    call.withheld && failure("The model or its filter withheld the reply."),
    call.error && failure(call.error),
    call.tokens > 0 && h("small", `${call.input_tokens} tokens in, ${call.output_tokens} out`),
  ],
  tool: (call) => [
    ["Tool", call.tool],
    said("Arguments", call.arguments),
    call.error ? failure(call.error) : said("Result", call.result),
  ],
  timer: (wait, call) => awaited("Timer", wait, call, "fired"),
  signal: (wait, call) => awaited(`Signal ${wait.signal}`, wait, call, "received"),
  budget: ({ refusal }) => [["Budget", "refused"], h("p.text", refusal)],
  question: ({ message: text, values, approver }, { answer, status }) => [
    [
      "Question",
      answer
        ? `${answer.accepted ? "accepted" : "declined"} by ${answer.by ?? "a person"}`
        : status === "EXPIRED"
          ? "expired"
          : "not answered",
      ...(approver ? [`for ${approver}`] : []),
    ],
    said("Asked", text),
    Object.keys(values).length > 0 && said("Values", values),
    answer?.value && said("Answer", answer.value.data),
  ],
  once: (call) => [["Once", call.name], value(call.value.data)],
};

const UNREPLIED = { RUNNING: "streaming", CUT_OFF: "unfinished", CANCELLED: "unfinished" };

/** A kind of call that has no drawing of its own is a line of text. */
function callView(call, key, isCutOff) {
  const draw = CALLS[(call.kind === "model" && UNREPLIED[statusOf(call, isCutOff)]) || call.kind];
  const line = call.kind === "progress" ? call.data.text : call.summary;
  if (!draw) return line && call.kind !== "child" && h("p.progress.text", line);
  const [[title, ...notes], ...body] = draw(call.data, call);
  const summary = [h("strong", title), notes.map((text) => h("span.quiet", ` · ${text}`))];
  return fold(key, summary, h("div.call", body), true);
}

export function stepDetails({ run, step, now, isCutOff, choose }) {
  if (!step) return h("p.quiet", "No step has started.");
  const used = usage([step], now);
  const key = `${run.id} ${step.id}`;
  const chip = (text, ...choice) => h("button.chip", { onclick: () => choose(...choice) }, text);
  const child = (each) => chip([each.agent, step.children.length > 1 && ` ${each.label}`], each);
  const children = () => (isCrowd(step) ? counts(step, isCutOff) : step.children.map(child));
  const undone = run.steps.find((other) => other.id === step.undoes);
  const undo = run.steps.findLast((other) => other.undoes === step.id);
  const read = readBy(step);
  const handed = run.values.filter(({ kind, id }) => kind === "handed" && read.has(id));
  const isRepeated = step.tries.length > 1 && !isPlanner(step);
  const status = (each) => statusOf(each.ended === null ? step : each, isCutOff);
  const tryView = (each, n) => [
    isRepeated && h("h4.try", `Try ${n + 1} `, badge(status(each))),
    each.error && failure(each.error, `${key} ${n} error`),
    each.calls.map((call, at) => callView(call, `${key} ${n} ${at}`, isCutOff)),
  ];
  const time = ["code", "model", "tool"].map((kind) => duration(used[kind]));
  return [
    h("h3.mono", step.name, " ", !isPlanner(step) && badge(statusOf(step, isCutOff))),
    facts([
      step.until && ["Time", `${time[0]} in code, ${time[1]} in models, ${time[2]} in tools`],
      used.tokens > 0 && [
        "Used",
        `${counted(used.tokens, "token")}, ${used.isUnpriced ? "no price" : dollars(used.usd)}`,
      ],
      step.children.length > 0 && [step.items ? "Items" : "Subagents", children()],
      undone && ["Undoes", chip(undone.name, run, undone)],
      undo && ["Undo", chip(undo.name, run, undo)],
      ...handed.map(({ record }) => ["Was handed", value(record.data)]),
    ]),
    step.tries.map(tryView),
  ];
}

const readBy = (step) => new Set(Object.values(step?.inputs ?? {}).flat());

export function blackboard({ run, step }) {
  const until = step?.until ?? Infinity;
  const read = readBy(step);
  const entry = ({ id, kind, record: { name, type, data }, by, ...held }) => {
    const isNew = step?.made.includes(id);
    const fate = held.until <= until && held.fate;
    const summary = [
      h(fate ? "s.mono" : "strong.mono", name ?? type),
      h("span.quiet", name && ` ${kind === "value" ? type : kind}`),
      h("span.quiet", by ? ` from ${by} ` : " given "),
      isNew && h("span.badge.good", "made"),
      read.has(id) && h("span.badge.busy", "read"),
      fate && h("span.badge.plain", fate),
    ];
    const isOpen = Boolean(!step || isNew || read.has(id));
    return fold(`${run.id} ${step?.id} ${id}`, summary, h("div.call", glimpse(data)), isOpen);
  };
  const isShown = ({ kind, since }) => since <= until && kind !== "handed" && kind !== "condition";
  const values = run.values.filter(isShown);
  return values.length ? values.reverse().map(entry) : h("p.quiet", "The blackboard is empty.");
}
