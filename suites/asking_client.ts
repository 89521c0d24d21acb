// Calls a tool through the official TypeScript client twice: its user declines, and then accepts.
// After each call it prints a line of JSON, and waits for a line on stdin.
//
//   node asking_client.ts legacy|auto CALL stdio COMMAND [ARGUMENT...]
//   node asking_client.ts legacy|auto CALL http URL
import { once } from "node:events";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, call, kind, target, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "suites", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: mode === "auto" ? "auto" : "legacy" },
  },
);
const env = { TOKEN: process.env.TOKEN ?? "" };
await client.connect(
  kind === "stdio"
    ? new StdioClientTransport({ command: target, args, env })
    : new StreamableHTTPClientTransport(new URL(target)),
);

for (const action of ["decline", "accept"] as const) {
  const asked: string[] = [];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return action === "accept" ? { action, content: {} } : { action };
  });
  const { isError } = await client.callTool(JSON.parse(call));
  const revision = client.getNegotiatedProtocolVersion();
  console.log(JSON.stringify({ asked, isError, revision }));
  await once(process.stdin, "data");
}
await client.close();
process.stdin.destroy();
