import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Child, freePort, messagesIn, say, tempDir, until } from '@testing';
import { SessionServer } from '@testing/mcp/session-server';
import { ToolsFile } from '@wakeline/domain';
import { readYaml } from '@wakeline/sdk';
import { calling, client, commanded, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const MODERN = resolve('tests/support/mcp/modern-server.mjs');

async function equipped(options) {
  const hosted = await commanded(options);
  await client.settings.change(hosted.pool, { autoExecute: true });
  const id = await hosted.begin({ permissions: ['execute'] });
  const use = async (...tools) => (await say(client, id, calling(...tools.map((tool) => [tool, {}])))).text;
  return { ...hosted, id, use };
}

it('keeps using an MCP server that has restarted, and learns its new tools', async () => {
  const server = await SessionServer.start();
  const { id, use } = await equipped({ tools: { mcp: { web: { url: server.url } } } });
  expect(await use('web__note')).toBe('re: note ran');
  await server.stop();
  server.tools.push('search');
  await server.listen();
  expect(await use('web__note', 'web__search')).toBe('re: note ran|search ran');
  expect(server.ran).toEqual(['note', 'note', 'search']);
  expect((await client.conversations.get(id)).mcpTools).toEqual({ execute: ['web__note', 'web__search'] });
  await until(async () => JSON.stringify(await client.agents.capabilities(`conversation-${id}`)).includes('__search'));
});

it('uses MCP servers that speak only 2026-07-28', async () => {
  const port = await freePort();
  await new Child(process.execPath, [MODERN, 'http', port]).prints(/listening/);
  const mcp = { web: { url: `http://127.0.0.1:${port}` }, own: { command: [process.execPath, MODERN, 'stdio'] } };
  const { use } = await equipped({ tools: { mcp } });
  expect(await use('web__greet', 'own__greet')).toBe('re: Hello|Hello');
});

it("takes another application's file of MCP servers as it is, and keeps its secrets out of the log", async () => {
  const server = await SessionServer.start();
  server.description = 'Signed in with wiki-secret';
  const mcpServers = {
    my_notes: { command: process.execPath, args: [MODERN, 'stdio'], env: { GREETING: 'Hi ${NOTES_TOKEN}' } },
    wiki: { type: 'http', url: server.url, headers: { 'X-Team': '${TEAM:-blue}', 'X-Api-Key': 'wiki-secret' } },
  };
  const path = join(tempDir(), 'mcp.json');
  writeFileSync(path, JSON.stringify({ mcpServers }));
  const { id, use, lines } = await equipped({
    tools: await readYaml(ToolsFile, path),
    env: { NOTES_TOKEN: 'notes-secret' },
  });
  expect(await use('my_notes__greet', 'wiki__note')).toBe('re: Hi [secret]|note ran');
  expect(server.headers).toMatchObject({ 'x-team': 'blue', 'x-api-key': 'wiki-secret' });
  const agentEvents = await until(async () => {
    const events = JSON.stringify(await client.agents.events(`conversation-${id}`));
    return events.includes('Signed in with') && events;
  });
  const stored = [agentEvents, await client.conversations.events(id), await messagesIn(client, id), lines];
  expect(JSON.stringify(stored)).not.toMatch(/wiki-secret|notes-secret/);
});
