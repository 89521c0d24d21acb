// Uses a server through the official TypeScript client, and prints what it saw as JSON.
//
//   node mcp_client.ts stdio COMMAND [ARGUMENT...]
//   node mcp_client.ts http URL
//   node mcp_client.ts oauth URL ISSUER CLIENT_ID CLIENT_SECRET
import { ClientCredentialsProvider } from "@modelcontextprotocol/sdk/client/auth-extensions.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";

function transport([kind, target, ...rest]: string[]): Transport {
  if (kind === "stdio") {
    return new StdioClientTransport({ command: target, args: rest });
  }
  const [expectedIssuer, clientId, clientSecret] = rest;
  const authProvider =
    kind === "oauth"
      ? new ClientCredentialsProvider({ expectedIssuer, clientId, clientSecret, scope: "write" })
      : undefined;
  return new StreamableHTTPClientTransport(new URL(target), { authProvider });
}

const client = new Client({ name: "suites", version: "1" });
await client.connect(transport(process.argv.slice(2)));

const seen = {
  tools: await client.listTools(),
  resources: await client.listResources(),
  templates: await client.listResourceTemplates(),
  created: await client.callTool({ name: "createPet", arguments: { body: { name: "Rex" } } }),
  missing: await client.callTool({ name: "getPet", arguments: { id: 404 } }),
  photo: await client.callTool({ name: "getPhoto" }),
  pages: await client.callTool({ name: "listPets", arguments: { _pages: 3 } }),
  read: await client.readResource({ uri: "openapi://get/pets/7" }),
};
await client.close();
console.log(JSON.stringify(seen));
