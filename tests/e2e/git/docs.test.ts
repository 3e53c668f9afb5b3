import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { newDatabase, query, startDev, tempDir, until } from '@testing';
import { block, Examples } from '@testing/docs';
import { Site } from '@testing/site';
import { Client } from '@wakeline/sdk';

// The examples that need git or curl.
const database = await newDatabase();
const dev = await startDev({ env: { WAKELINE_DATABASE_URL: database } });
const site = await Site.open(new Client({ url: dev.url }), dev.url);
const examples = new Examples(dev, site.env);
const shows = (pattern) => ({ code: 0, stdout: expect.stringMatching(pattern) });

it.each([
  ['README.md', 'report-1/register', /"to":"starting"/],
  ['docs/guides/audit.md', '--at 1042', /report-1/],
  ['docs/guides/audit.md', 'trail.csv', /^$/],
])('runs the commands in %s with "%s"', async (page, part, shown) => {
  const values = { 'web --at 1042': 'report-1 --at 3', '"yesterday 18:00" --to 9:00': '1', 'curl ': 'curl --fail ' };
  expect(await examples.sh(page, part, tempDir(), values).result()).toMatchObject(shows(shown));
});

it('holds a conversation with curl', async () => {
  const child = examples.sh('docs/guides/hold-a-conversation.md', 'trip/create', tempDir(), {
    'curl -N': 'curl -N --max-time 10',
  });
  await child.prints(/^id: /m);
  await until(async () => (await dev.api.read('/v1/conversations/trip')).messageCount === 2);
  expect(child.stdout).toContain('wakeline.conversation.sent.v1');
});

it('takes an item from a board to its base', async () => {
  const dir = await site.clone('ann');
  const values = { 'git commit': 'echo more >> shared.txt; git commit', 'npm test': 'true', '/main': '/trunk' };
  const result = await examples.sh('docs/guides/put-agents-on-a-board.md', 'wakeline pop', dir, values).result();
  expect(result).toMatchObject(shows(/which was merged.*Add a --version flag.*ann landed/s));
});

it("runs the README's blueprint and the example's, and finds them with SQL", async () => {
  const dir = await site.clone('bo');
  writeFileSync(join(dir, 'changelog.yaml'), block('README.md', 'yaml', 'steps:'));
  for (const [id, file] of Object.entries({
    own: 'changelog.yaml',
    example: resolve('examples/runs/changelog.yaml'),
  })) {
    const values = { 'examples/runs/changelog.yaml': `${file} --id ${id}`, ' ID': ` ${id}` };
    const result = await examples.sh('docs/guides/use-memory.md', 'run trace', dir, values).result();
    expect(result).toMatchObject(shows(/Write shared.txt.*succeeded/s));
  }
  expect(await query(database, block('docs/guides/query-runs.md', 'sql', 'rc_id').split('\n')[0])).not.toEqual([]);
});
