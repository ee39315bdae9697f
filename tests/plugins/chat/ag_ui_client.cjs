// Talks to examples/shop.py through @ag-ui/client, and prints what it saw as JSON.
const { randomUUID } = require("node:crypto");
const { HttpAgent } = require("@ag-ui/client");

const url = process.argv[2];
const report = { errors: [], steps: [], interrupts: [] };
let agent = new HttpAgent({ url, threadId: "thread-1" });
let interrupt;

async function run(text, resume) {
  if (text) agent.addMessage({ id: randomUUID(), role: "user", content: text });
  let hasFinished = false;
  await agent.runAgent(resume ? { resume: [{ interruptId: interrupt.id, ...resume }] } : {}, {
    onEvent({ event }) {
      if (event.type === "STEP_STARTED") report.steps.push(event.stepName);
      if (event.type !== "RUN_FINISHED") return;
      hasFinished = true;
      [interrupt] = event.outcome.interrupts ?? [];
      if (interrupt) report.interrupts.push(interrupt.message);
    },
  });
  // The client resolves after an error, or a stream that ends early, as it does after success.
  if (!hasFinished) report.errors.push(text ?? "resume");
  return agent.messages.at(-1).content;
}

(async () => {
  for (const text of ["Hello", "2", "ada@example.com", "W12", "1"]) await run(text);
  report.refused = await run(null, { status: "resolved", payload: { approved: false } });
  for (const text of ["2", "W12", "2"]) await run(text);
  await run("What?", { status: "cancelled" });
  report.done = await run(null, { status: "resolved", payload: { approved: true } });

  agent = new HttpAgent({ url, threadId: "thread-1" });
  await run();
  report.recalled = agent.messages.map((message) => message.content);
  console.log(JSON.stringify(report));
})();
