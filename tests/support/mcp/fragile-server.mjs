// An MCP server (protocol 2024-11-05, over stdio) with the faults of real ones: it crashes, floods its client, prints
// noise on stdout, and exits at any request before `initialize`. It appends the name of each tool that runs to the file
// in its argument.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const journal = process.argv[2] ?? '';
const TOOLS = ['pid', 'crash', 'crash_once', 'flood'];
const FLOOD_BYTES = 11 * 1024 * 1024;

/** @param {string} tool */
function run(tool) {
  appendFileSync(journal, `${tool}\n`);
  const isFirstCrashOnce = tool === 'crash_once' && readFileSync(journal, 'utf8') === 'crash_once\n';
  if (tool === 'crash' || isFirstCrashOnce) {
    console.error('out of memory');
    process.exit(1);
  }
  return { content: [{ type: 'text', text: tool === 'flood' ? 'x'.repeat(FLOOD_BYTES) : String(process.pid) }] };
}

let isInitialized = false;
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {unknown} */
  const message = JSON.parse(line);
  const { id, method, params } = /** @type {{ id?: number, method: string, params: { name: string } }} */ (message);
  isInitialized ||= method === 'initialize';
  if (!isInitialized) process.exit(2);
  if (id === undefined) continue;

  /** @type {Record<string, () => object>} */
  const results = {
    initialize: () => ({
      protocolVersion: '2024-11-05',
      capabilities: { tools: {} },
      serverInfo: { name: 'fragile', version: '1' },
    }),
    'tools/list': () => ({ tools: TOOLS.map((name) => ({ name, inputSchema: { type: 'object' } })) }),
    'tools/call': () => run(params.name),
  };
  const answer = JSON.stringify({ jsonrpc: '2.0', id, result: results[method]?.() });
  process.stdout.write(`Got a request\n{"level":"info"}\n${answer}\n`);
}
