// An MCP server over stdio with a tool that only reads, one that writes, and one that does not say.
const { createInterface } = require('node:readline');

const inputSchema = { type: 'object', properties: {} };
const tools = [
  { name: 'peek', inputSchema, annotations: { readOnlyHint: true } },
  { name: 'poke', inputSchema, annotations: { readOnlyHint: false } },
  { name: 'unmarked', inputSchema },
];
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'mixed', version: '1' },
  }),
  'tools/list': () => ({ tools }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const reply = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});
