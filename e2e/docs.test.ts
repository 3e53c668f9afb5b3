import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Child, CLI, startDev, tempDir } from '@testing';
import { BoardsFile, ToolsFile } from '@wakeline/domain';
import { readBlueprint, readYaml } from '@wakeline/sdk';
import { createProgram } from '../apps/cli/src/program.js';

const PAGES = ['README.md', 'CONTRIBUTING.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);
const read = (page) => readFileSync(page, 'utf8');
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^ *\`\`\`${language}\n(.*?)^ *\`\`\``, 'gms'))].map(([, code]) => code);

function block(page, language, part) {
  const found = blocks(page, language).find((code) => code.includes(part));
  if (!found) throw new Error(`${page} has no example with ${part}`);
  return found;
}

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
      .match(/"[^"]*"|\S+/g)
      .map((word) => word.replaceAll('"', ''));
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
  ['docs/blueprints.md', 'skills:', readBlueprint],
  ['docs/boards.md', 'boards:', (path) => readYaml(BoardsFile, path)],
  ['docs/tools.md', 'mcp:', (path) => readYaml(ToolsFile, path)],
])('has a file in %s that can be read', async (page, part, load) => {
  const path = join(tempDir(), 'example.yaml');
  writeFileSync(path, block(page, 'yaml', part));
  expect(await load(path)).toHaveProperty(part.slice(0, -1));
});

describe('with Wakeline running', () => {
  let dev;
  const cwd = tempDir();
  beforeAll(async () => {
    dev = await startDev();
    await dev.api.create('web', 'starting');
    writeFileSync(join(cwd, 'idea.md'), 'Sell hats');
  });

  it.each([
    ['README.md', 'wakeline why agent', 0, /web is starting.*No faults.*backup now has/s],
    ['docs/audit.md', '--seal', 0, /it extends 2026-01.json/],
    ['docs/access.md', 'token revoke', 0, /ci-1.*scout-1/s],
    // Its last line finds that a key is missing.
    ['docs/conversations.md', 'settings reset', 1, /ANTHROPIC_API_KEY/],
    ['docs/memory.md', 'memory remember', 0, /Tuesdays/],
    ['docs/modes.md', 'project create', 0, /Keep it cheap/],
  ])('runs the commands in %s', async (page, part, code, shown) => {
    const script = `wakeline() { "$NODE" "$CLI" "$@"; }\n${block(page, 'sh', part).replace('DIR', 'backup')}`;
    const env = { NODE: process.execPath, CLI, WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl };
    expect(await new Child('sh', ['-ec', script], { cwd, env }).result()).toMatchObject({
      code,
      stdout: expect.stringMatching(shown),
    });
  });

  it("runs the README's agent, which takes orders", async () => {
    const code = block('README.md', 'js', 'new Agent');
    const agent = new Child(process.execPath, ['--input-type=module', '-e', code], { env: { WAKELINE_URL: dev.url } });
    await agent.prints(/scouting/);
    await dev.api.must('scout-1', 'pause');
    expect((await dev.api.reaches('scout-1', 'paused')).state).toBe('paused');
  });
});
