// Calls the bank with a TypeScript client: bank_client.cjs (sdk | client) ORDER (URL | COMMAND...).
const [library, order, where, ...args] = process.argv.slice(2);
const isOld = library === "sdk";
const from = (old, current = "") =>
  require(`@modelcontextprotocol/${library}${isOld ? old : current}`);

function transport() {
  if (!where.startsWith("http://")) {
    const { StdioClientTransport } = from("/client/stdio.js", "/stdio");
    return new StdioClientTransport({ command: where, args });
  }
  const Transport = where.endsWith("/sse")
    ? from("/client/sse.js").SSEClientTransport
    : from("/client/streamableHttp.js").StreamableHTTPClientTransport;
  return new Transport(new URL(where));
}

async function main() {
  const { Client } = from("/client/index.js");
  const options = { capabilities: { elicitation: { form: {} } } };
  if (!isOld) options.versionNegotiation = { mode: "auto" };
  const client = new Client({ name: "test", version: "1" }, options);
  const asked = [];
  const elicitation = isOld ? from("/types.js").ElicitRequestSchema : "elicitation/create";
  client.setRequestHandler(elicitation, async ({ params }) => {
    asked.push(params.message);
    const fields = Object.keys(params.requestedSchema.properties);
    return { action: "accept", content: Object.fromEntries(fields.map((name) => [name, true])) };
  });
  const call = async (name, given) =>
    (await client.callTool({ name, arguments: given })).structuredContent;

  await client.connect(transport());
  try {
    const tools = (await client.listTools()).tools.map((tool) => tool.name);
    const receipt = await call("transfer", JSON.parse(order));
    const balance = await call("tell_balance", { content: "savings" });
    console.log(JSON.stringify({ tools, asked, receipt, balance }));
  } finally {
    await client.close();
  }
}

main();
