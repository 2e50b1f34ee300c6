// Lists the tools and calls one with an official TypeScript SDK, found through NODE_PATH.
// Takes the SDK's major version, then the registration and the call as JSON,
// and prints the tools' names and the result.

const MODULES = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};

async function main(version, registration, call) {
  const [{ Client }, { StdioClientTransport }] = MODULES[version].map((name) => require(name));
  const client = new Client({ name: "check-clients", version: "1" });
  await client.connect(new StdioClientTransport(JSON.parse(registration)));
  const { tools } = await client.listTools();
  const result = await client.callTool(JSON.parse(call));
  await client.close();
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), result }));
}

main(...process.argv.slice(2));
