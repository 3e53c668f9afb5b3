import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { idle, startDev, tempDir, until } from '@testing';
import { block, blocks, Examples, manualPages } from '@testing/docs';
import { BoardsFile, ToolsFile } from '@wakeline/domain';
import { Client, readBlueprint, readYaml } from '@wakeline/sdk';
import { createProgram } from '../../apps/cli/src/program.js';

const PAGES = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...manualPages()];
const read = (page) => readFileSync(page, 'utf8');

it('has links that lead somewhere', () => {
  const anchors = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchors(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

it('names only commands and flags that there are', () => {
  const lines = PAGES.flatMap((page) => blocks(page, 'sh'))
    .flatMap((code) => code.replaceAll('\\\n', '').split('\n'))
    .flatMap((line) => /^\s*(?:npx |[A-Z_]+=\S+ )*wakeline (.*?)(?: +[#<>&].*)?$/.exec(line)?.[1] ?? []);
  const disarm = (command) => {
    command.exitOverride().configureOutput({ writeErr: () => undefined });
    command.action(() => undefined).commands.forEach(disarm);
    return command;
  };
  const faults = lines.flatMap((line) => {
    const words = line
      .replace(/\|\w+|[[\]]/g, '')
      .replace('POSITION', '1')
      .match(/"[^"]*"|'[^']*'|\S+/g)
      .map((word) => (word.startsWith("'") ? word.slice(1, -1) : word.replaceAll('"', '')));
    try {
      disarm(createProgram(words, '0')).parse(words, { from: 'user' });
      return [];
    } catch ({ message }) {
      return `${line}: ${message}`;
    }
  });
  expect([faults, lines.length > 100]).toEqual([[], true]);
});

it.each([
  ['README.md', 'steps:', readBlueprint],
  ['docs/reference/blueprints.md', 'skills:', readBlueprint],
  ['docs/reference/blueprints.md', 'onFailure:\n', readBlueprint],
  ['docs/guides/merge-bundles.md', 'boards:', (path) => readYaml(BoardsFile, path)],
  ['docs/guides/give-tools.md', 'mcp:', (path) => readYaml(ToolsFile, path)],
])('has a file in %s that can be read', async (page, part, load) => {
  const path = join(tempDir(), 'example.yaml');
  writeFileSync(path, block(page, 'yaml', part));
  expect(await load(path)).toHaveProperty(part.split(':')[0]);
});

describe('with Wakeline running', () => {
  let dev, client, examples;
  const cwd = tempDir();
  const values = {
    ...{ ' ID': ' trip', DIR: 'backup', '/backups/wakeline': 'kept', MODEL: 'some-model' },
    ...{ '[--nats URL] [--no-views]': '', '"yesterday 18:00" --to 9:00': '1' },
  };
  beforeAll(async () => {
    dev = await startDev();
    [client, examples] = [new Client({ url: dev.url }), new Examples(dev)];
    await dev.api.create('web', 'starting');
    const files = {
      'idea.md': 'Sell hats',
      'key.txt': 'not-a-real-key',
      'history.json': block('docs/reference/import-formats.md', 'json', '"version": 2'),
      'conversations.json': readFileSync('libs/sdk/src/import/applications/chatgpt.sample.json'),
      'count.yaml': block('docs/guides/run-a-blueprint.md', 'yaml', 'id: count'),
      'report.yaml': block('docs/guides/run-a-blueprint.md', 'yaml', 'id: report'),
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);

    for (const id of ['lead', 'scribe']) await client.conversations.create(id, { capabilities: ['minutes'] });
  });

  it.each([
    ['README.md', 'wakeline why agent', 0, /web is starting.*No faults.*backup now has/s],
    ['docs/operations/verify.md', '--no-views', 0, /No faults.*No faults/s],
    ['docs/operations/verify.md', '--seal', 0, /it extends 2026-01.json/],
    ['docs/operations/backup.md', 'wakeline backup', 0, /kept now has/],
    ['docs/operations/access.md', 'token revoke', 0, /ci-1.*scout-1/s],
    ['docs/guides/import-conversations.md', 'wakeline import', 0, /Where to\?/],
    ['docs/guides/connect-agents.md', 'conversation tell', 0, /lead/],
    ['docs/guides/run-a-blueprint.md', 'run start report-7', 0, /report-7/],
    ['docs/guides/run-a-blueprint.md', 'blueprint definition', 0, /Write the report.*published/s],
    ['docs/guides/run-a-blueprint.md', 'blueprint check', 0, /count-1.*succeeded/s],
    ['docs/guides/schedule-runs.md', 'schedule trigger', 0, /02:30:00.*nightly-\d{8}-/s],
    ['docs/guides/schedule-runs.md', 'schedule pause', 0, /warehouse is being moved/],
    ['docs/guides/choose-a-model.md', 'secret list', 0, /Saved.*Removed/s],
    ['docs/guides/cap-spending.md', 'budget set everything', 0, /everything.*researcher.*search/s],
    ['docs/guides/cap-spending.md', 'spend --by day', 0, /everything/],
    ['docs/guides/cap-spending.md', 'price set', 0, /llama.*deal/s],
    // Its last line finds that a key is missing.
    ['docs/guides/cap-spending.md', 'settings reset', 1, /ANTHROPIC_API_KEY/],
    ['docs/guides/use-memory.md', 'memory remember', 0, /Tuesdays/],
    ['docs/guides/use-personas.md', 'persona create', 0, /Grew up by the sea/],
    ['docs/guides/use-personas.md', 'project create', 0, /Keep it cheap/],
  ])('runs the commands in %s with "%s"', async (page, part, code, shown) => {
    expect(await examples.sh(page, part, cwd, values).result()).toMatchObject({
      code,
      stdout: expect.stringMatching(shown),
    });
  });

  it('gives what the tutorial says, step by step', async () => {
    const page = 'docs/tutorial.md';
    const prints = async (part, shown, values) =>
      expect(await examples.sh(page, part, cwd, values).result()).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(shown),
      });
    // With `exec`, the shell becomes the command, and so a signal reaches it as Ctrl-C would.
    const inForeground = { 'wakeline ': 'exec "$NODE" "$CLI" ' };

    const clock = examples.sh(page, 'wakeline exec', cwd, inForeground);
    await until(async () => (await client.agents.get('clock').catch(() => undefined))?.state === 'running');
    await prints('agent pause', /paused/);
    await prints('wakeline why', /trying it out.*running/s);

    writeFileSync(join(cwd, 'greet.yaml'), block(page, 'yaml', 'id: greet'));
    const run = examples.sh(page, 'wakeline run greet.yaml', cwd, inForeground);
    await until(async () => (await client.runs.get('first').catch(() => undefined))?.state === 'waiting');
    await run.kill('SIGINT');
    await prints('run approve', /HELLO WORLD/);
    const { items: attempts } = await client.runs.trace('first');
    expect(attempts.map(({ step }) => step)).toEqual(['write', 'shout']);

    const { items } = await client.events({ kind: 'agent', id: 'clock' });
    const { position } = items.find(({ event }) => event.data.to === 'paused');
    await prints('--at POSITION', /clock .* paused /, { POSITION: String(position) });
    expect(await clock.kill('SIGINT')).toBe(0);
  });

  it("runs the README's agent, which takes orders", async () => {
    const agent = examples.js('README.md', 'new Agent');
    await agent.prints(/scouting/);
    await dev.api.must('scout-1', 'pause');
    expect((await dev.api.reaches('scout-1', 'paused')).state).toBe('paused');
  });

  it('runs the agent that a builder makes, and the commands for it', async () => {
    const database = 'const database = { connect() {}, close() {}, ping: () => true };';
    const code = { 'scout-1': 'scout-2', ' ID': ' trip', 'stop indexer': 'stop scout-2' };
    const agent = examples.js('docs/guides/write-an-agent.md', 'AgentBuilder', database, code);
    await agent.prints(/starting running/);
    await client.agents.register('idle', { name: 'idle', version: '1', labels: { team: 'search' } });
    for (const [page, part, shown] of [
      ['docs/guides/connect-agents.md', 'agent can', /search.*scout-2.*trip/s],
      ['docs/guides/supervise-a-program.md', 'rolling back', /idle +skipped.*scout-2.*stopped/s],
    ])
      expect(await examples.sh(page, part, cwd, code).result()).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(shown),
      });
  });

  it.each([
    ['docs/guides/call-the-api.md', 'client.follow', 'const signal = undefined;', /wakeline.agent.\w+.v1/],
    [
      'docs/guides/call-the-api.md',
      'narrate',
      'const [location, token] = [{ origin: process.env.WAKELINE_URL }];',
      /regist/,
    ],
  ])('follows events as %s does', async (page, part, before, shown) => {
    const child = examples.js(page, part, before);
    await until(() => dev.api.create(crypto.randomUUID()).then(() => shown.test(child.stdout) || child.stderr));
    expect([child.stdout, child.stderr]).toEqual([expect.stringMatching(shown), '']);
    await child.kill('SIGKILL');
  });

  it('runs, steers and tests the workflows of their guide', async () => {
    const page = 'docs/guides/write-a-workflow.md';
    examples.js(page, 'new Worker');
    // A machine with only Node may lack curl.
    const start = { 'curl ': 'true ' };
    expect((await examples.sh(page, 'run start refund-7', cwd, start).result()).code).toBe(0);
    await dev.api.send('POST', '/v1/runs/refund-7/signals/returned', '{"parcel": "P1"}');
    await until(async () => (await client.runs.get('refund-7')).question);
    expect((await examples.sh(page, 'run approve', cwd).result()).stdout).toContain('look-up');
    const output = await until(async () => (await client.runs.get('refund-7')).output);
    expect(output).toBe('700 cents by credit, for the parcel P1');

    expect((await examples.sh(page, '--throttle', cwd).result()).code).toBe(0);
    expect(await examples.js(page, 'WorkflowTest.start').result()).toMatchObject({ code: 0, stderr: '' });
  });

  it('streams a reply', async () => {
    const before = "import { Client } from 'wakeline'; const client = new Client();";
    const { stdout } = await examples.js('docs/guides/hold-a-conversation.md', 'client.stream', before).result();
    expect([stdout, (await idle(client, 'trip')).messageCount]).toEqual([expect.stringContaining('a fourth day'), 3]);
  });

  it("hosts a model of one's own, and skills", async () => {
    const model = "const model = { specificationVersion: 'v3', provider: 'own', modelId: 'own' };";
    expect((await examples.js('docs/guides/host-a-worker.md', "'editor'", model).result()).code).toBe(0);
    examples.js('docs/guides/host-a-worker.md', 'Escalation');
    const steps = [{ id: 'bill', skill: 'charge', input: { total: 20_000 } }];
    await client.blueprints.publish('bill', { definition: { id: 'bill', goal: 'Charge', steps } });
    await client.runs.start('bill', { blueprint: 'bill', pool: 'billing' });
    const { message } = await until(async () => (await client.runs.get('bill')).question ?? undefined);
    expect(message).toBe('This one is unusually large');
  });
});
