// The least MCP server over stdio. Its one tool appends a line to a file, and fails for the text "fail".
const { appendFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const inputSchema = { type: 'object', properties: { text: { type: 'string' } } };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'notes', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'note', description: 'Keeps a note.', inputSchema }] }),
  'tools/call': ({ arguments: { text } }) => {
    appendFileSync(process.argv[2], `${text}\n`);
    return { content: [{ type: 'text', text: 'Noted' }], isError: text === 'fail' };
  },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const reply = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});
