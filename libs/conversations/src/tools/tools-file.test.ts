import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDir } from '@testing';
import { TestToolbox } from '@testing/mcp/toolbox';
import { readToolsFile } from './tools-file.js';

async function loadToolsFile(name, content, options = {}, dir = tempDir()) {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, '\t'));
  const { settings, notices } = new TestToolbox(await readToolsFile(path), options);
  const targets = () =>
    Object.fromEntries(settings.servers.map((server) => [server.prefix, settings.targetOf(server, '/ws')]));
  return { dir, settings, notices, targets };
}

describe('files of other applications', () => {
  it("reads Claude Desktop's file", async () => {
    const bridge = ['bridge', '--header', 'Authorization:${AUTH_HEADER}'];
    const { targets, notices } = await loadToolsFile('claude_desktop_config.json', {
      globalShortcut: '',
      mcpServers: {
        'Team Notes (v2)': { command: ' npx ', args: ['-y', 'notes', 8080], env: { DEBUG: true } },
        bridged: { command: 'npx', args: bridge, env: { AUTH_HEADER: 'Bearer abcdef' } },
      },
    });
    expect(targets()).toEqual({
      Team_Notes_v2: { command: ['npx', '-y', 'notes', '8080'], cwd: process.cwd(), env: { DEBUG: 'true' } },
      bridged: { command: ['npx', ...bridge], cwd: process.cwd(), env: { AUTH_HEADER: 'Bearer abcdef' } },
    });
    expect(notices).toEqual(['The tools file has fields that Wakeline ignores: "globalShortcut"']);
  });

  it("reads Claude Code's file", async () => {
    const headers = { 'X-Team': '${TEAM:-blue}', 'X-Zone': '${ZONE:-eu}', 'X-Odd': '${ODD}' };
    const mcpServers = {
      my_notes: { type: 'stdio', command: '${BIN:-./bin}/notes', args: ['$HOME', '${1}'], env: {} },
      wiki: { type: 'http', url: '${WIKI:-https://wiki.example.com}/mcp', headers },
      old: { type: 'sse', url: 'https://old.example.com/sse' },
    };
    const { targets, dir } = await loadToolsFile(
      '.mcp.json',
      { mcpServers },
      { env: { ZONE: 'us', TEAM: '', ODD: '$&${ZONE}' } },
    );
    expect(targets()).toEqual({
      my_notes: { command: ['./bin/notes', '$HOME', '${1}'], cwd: dir, env: {} },
      wiki: {
        url: 'https://wiki.example.com/mcp',
        headers: { 'x-team': 'blue', 'x-zone': 'us', 'x-odd': '$&${ZONE}' },
        isSse: false,
      },
      old: { url: 'https://old.example.com/sse', headers: {}, isSse: true },
    });
  });

  it("reads Cursor's file", async () => {
    const dir = tempDir();
    writeFileSync(join(dir, '.env'), '\ufeff# Local\r\nREGION="eu west"\r\nLEVEL=info\r\n');
    writeFileSync(join(dir, 'my server'), '');
    const mcpServers = {
      line: { command: 'npx -y notes --title="My notes"', envFile: '.env', env: { LEVEL: '${env:LEVEL}' } },
      spaced: { command: '${workspaceFolder}${/}my server', cwd: '~/work' },
    };
    const { targets } = await loadToolsFile(
      '.cursor/mcp.json',
      { mcpServers },
      { env: { LEVEL: 'debug', HOME: '/me' } },
      dir,
    );
    expect(targets()).toEqual({
      line: {
        command: ['npx', '-y', 'notes', '--title=My notes'],
        cwd: dir,
        env: { REGION: 'eu west', LEVEL: 'debug' },
      },
      spaced: { command: [join(dir, 'my server')], cwd: '/me/work', env: {} },
    });
  });

  it("reads Windsurf's file, and leaves out servers that are switched off", async () => {
    const mcpServers = {
      wiki: { serverUrl: 'https://wiki.example.com/mcp', disabled: false, disabledTools: ['drop'] },
      off: { command: '${MISSING}', disabled: true },
      bare: { enabled: false },
    };
    const { targets, notices } = await loadToolsFile('mcp_config.json', { mcpServers });
    expect([targets(), notices]).toEqual([{ wiki: expect.objectContaining({ url: mcpServers.wiki.serverUrl }) }, []]);
  });

  it.each(['.vscode/mcp.json', '.vscode/mcp.jsonc'])("reads VS Code's %s, with comments and inputs", async (name) => {
    const file = `// Shared with the team
{
\t"inputs": [
\t\t{ "type": "promptString", "id": "notes-login", "password": true },
\t\t{ "type": "pickString", "id": "size", "options": ["s", "l"], "default": "s" },
\t],
\t"servers": {
\t\t/* "gone": { "command": "x" }, */
\t\t"io.example/notes": {
\t\t\t"command": "node", // It isn't on "https://example.com"
\t\t\t"args": ["\${workspaceFolder}/notes.js", "\${input:size}"],
\t\t\t"cwd": "tools",
\t\t\t"env": { "LOGIN": "\${input:notes-login}", "PYTHON": 3.10, "DEBUG": null },
\t\t\t"dev": { "watch": "src/**/*.ts" },
\t\t},
\t},
}`;
    const { targets, dir, notices, settings } = await loadToolsFile(name, file, {
      env: { NOTES_LOGIN: 'open sesame' },
    });
    expect(targets()).toStrictEqual({
      io_example_notes: {
        command: ['node', `${dir}/notes.js`, 's'],
        cwd: `${dir}/tools`,
        env: { LOGIN: 'open sesame', PYTHON: '3.10', DEBUG: undefined },
      },
    });
    expect(notices).toEqual(['The MCP server io.example/notes has fields that Wakeline ignores: "dev"']);
    expect(settings.readSecrets().redact('open sesame')).toBe('[secret]');
  });

  it.each([
    [{ type: 'ws', url: 'wss://example.com' }, 'its type is "ws"'],
    [{ url: 'unix:///run/notes.sock' }, 'its url is unix://'],
    [{ command: 'notes', sandboxEnabled: true }, 'Wakeline has no sandbox'],
    [{ url: 'https://example.com', oauth: { clientId: 'a' } }, "can't sign in with oauth"],
    [{ url: 'https://example.com', headersHelper: 'get-token' }, "can't sign in with headersHelper"],
    [{ command: '${command:python.interpreterPath}' }, "can't fill in ${command:"],
  ])('leaves out %j, reports why, and uses the rest', async (odd, reason) => {
    const { targets, notices } = await loadToolsFile('mcp.json', { servers: { odd, plain: { command: 'notes' } } });
    expect(Object.keys(targets())).toEqual(['plain']);
    expect(notices).toEqual([expect.stringContaining(reason)]);
    expect(notices[0]).toMatch(/^The MCP server odd is left out/);
  });

  it('names all that the worker lacks, at the start and when the server is used', async () => {
    const notes = { command: 'notes', args: ['${DIR}', '${input:api-key}'], envFile: '/no/such.env' };
    const { targets, notices } = await loadToolsFile('mcp.json', { servers: { notes } });
    const lacks =
      'the worker lacks the envFile /no/such.env (there is no such file), DIR, API_KEY (for the input api-key)';
    expect(notices).toEqual([`The MCP server notes can't be used yet: ${lacks}`]);
    expect(targets).toThrow(lacks);
  });

  it('gives every server a prefix that providers take', async () => {
    const names = ['21st', '笔记', '日历', `${'a'.repeat(40)}1`, `${'a'.repeat(40)}2`, 'a__b_'];
    const mcpServers = Object.fromEntries(names.map((name) => [name, { command: 'notes' }]));
    const prefixes = Object.keys((await loadToolsFile('mcp.json', { mcpServers })).targets());
    expect(prefixes.filter((prefix) => /^[a-z](?!.*__)[\w-]{0,30}[a-z\d]$/.test(prefix))).toHaveLength(names.length);
  });
});

describe("Wakeline's own format", () => {
  it('takes a command that is a list as written, with its env', async () => {
    const file = `mcp:
  files:
    command: [sh, -c, 'exec files "\${KEY}" "$0"', '{workspace}', 1.10]
    env: { PS1: '\${PWD}', PORT: 80 }
    secrets: [KEY]`;
    const { targets } = await loadToolsFile('tools.yaml', file, { env: { KEY: 'k' }, workspacesDir: tempDir() });
    expect(targets().files).toEqual({
      command: ['sh', '-c', 'exec files "${KEY}" "$0"', '/ws', '1.10'],
      cwd: process.cwd(),
      env: { PS1: '${PWD}', PORT: '80', KEY: 'k' },
    });
  });

  it("takes a number for a variable in an application's option", () => {
    const { settings } = new TestToolbox({ mcp: { files: { command: ['files'], env: { PORT: 80 } } } });
    expect(settings.targetOf(settings.servers[0]).env).toEqual({ PORT: '80' });
  });

  it.each([
    ['```json\n{ "mcpServers": {} }\n```', ':1: It is inside a Markdown code fence'],
    ['programs: []\ntimeoutMs:\u00a0100', ':2: It has a no-break space'],
    ['mcpservers: {}', ':1: mcpservers is an unknown field (known: programs,'],
    ['mcp:\n  a:\n    command: x\n    tool: {}', ':4: mcp.a has the unknown field "tool"'],
    ['mcpServers:\n  a: { args: [x] }', ':2: mcpServers.a must have a command or a url'],
    ['mcpServers:\n  a: { command: x, args: -y }', ':2: mcpServers.a.args must be a list'],
    ['mcp:\n  a: { url: "localhost:3000" }', ':2: mcp.a.url must be an http:// or https:// URL'],
    ['mcp:\n  a: { command: x, tools: { b: raed } }', 'mcp.a.tools must give each tool read, write or execute'],
    ['servers: { a b: { command: x }, a_b: { command: y } }', '"a b" and "a_b" would both be called a_b'],
  ])('refuses %j', async (file, message) => {
    await expect(loadToolsFile('tools.yaml', file)).rejects.toThrow(message);
  });
});

describe('secrets', () => {
  const SECRET = 'hunter-two';
  const TOKEN = 'xy_4f9a7c2e1b8d3a6f5e0c';

  it.each([
    [{ command: 'x', env: { GITHUB_PAT: SECRET } }, SECRET],
    [{ command: 'x', env: { ANYTHING: TOKEN } }, TOKEN],
    [{ command: 'x', env: { HEADERS: `{"Authorization": "Bearer ${SECRET}"}` } }, SECRET],
    [{ command: 'x', args: ['--api-key', SECRET] }, SECRET],
    [{ command: 'x', args: [`--password=${SECRET}`] }, SECRET],
    [{ command: 'x', args: ['--header', `X-Token: ${SECRET}`] }, SECRET],
    [{ command: 'x', args: [`postgres://me:${SECRET}@db/notes`] }, SECRET],
    [{ command: 'x', args: ['a${DB_PASSWORD}'] }, SECRET],
    [{ command: 'x', args: ['${MOUNTED}'] }, 'from a file'],
    [{ url: 'https://example.com', headers: { Authorization: `token ${SECRET}` } }, SECRET],
    [{ url: `https://example.com/mcp?apiKey=${SECRET}` }, SECRET],
    [{ url: `https://example.com/s/${TOKEN}/mcp` }, TOKEN],
  ])('are found in %j', async (server, secret) => {
    const secretsDir = tempDir();
    writeFileSync(join(secretsDir, 'MOUNTED'), 'from a file\n');
    const options = { env: { DB_PASSWORD: SECRET }, secretsDir };
    const { settings } = await loadToolsFile('mcp.json', { mcpServers: { server } }, options);
    expect(settings.readSecrets().redact(`It is ${secret}.`)).toBe('It is [secret].');
  });

  it('are withheld from other programs, while plain values are neither withheld nor redacted', async () => {
    const env = { HOME: '/home/somebody', TEAM: 'platform', WIKI: SECRET };
    const mcpServers = {
      notes: {
        command: 'x',
        args: ['${HOME}', '--team', '${TEAM}'],
        env: { AUTH_MODE: 'password', USE_AUTH: 'false' },
      },
      wiki: { url: 'https://example.com', headers: { Authorization: 'Bearer ${WIKI}' } },
    };
    const secrets = (await loadToolsFile('mcp.json', { mcpServers }, { env })).settings.readSecrets();
    const plain = '/home/somebody platform password false';
    expect([secrets.programEnvironment([]), secrets.redact(plain)]).toEqual([
      { HOME: env.HOME, TEAM: env.TEAM },
      plain,
    ]);
  });
});
