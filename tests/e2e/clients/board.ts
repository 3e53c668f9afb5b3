// Has a coding agent work on one item of a board, and prints what came of it as JSON. It starts every server itself, so
// that all of them can be in a network namespace with it. Its one argument is a `Task`, as JSON.
import { Client } from '@wakeline/sdk';
import type { Outcome } from '../../support/billing/format.js';
import {
  ADMIN_TOKEN,
  BillingProvider,
  Child,
  cleanUp,
  dataWithEmptyViews,
  defer,
  GUARDED,
  startDev,
  until,
} from '../../support/index.js';
import { Site } from '../../support/site.js';
import { endedCalls } from './ledger.js';

interface Task {
  /** The shell command that starts the agent `ann` on the board `app`. */
  command: string;
  /** The tool call with which the model writes `hello.txt`. */
  call: NonNullable<Outcome['call']>;
}

const TIMEOUT_MS = 120_000;
const TITLE = 'Greet the reader in hello.txt';

async function workOnItem({ command, call }: Task): Promise<object> {
  const provider = await BillingProvider.start();
  defer(() => provider.close());
  provider.answer = ({ json, body }) =>
    json.includes('"function_call_output"') || !body.tools ? { text: 'Done' } : { call };

  const dev = await startDev({ data: await dataWithEmptyViews(), env: { ...GUARDED, ...provider.env } });
  const client = new Client({ url: dev.url, token: ADMIN_TOKEN });
  const site = await Site.open(client, dev.url);
  await client.boards.add(site.id, { item: '1', title: TITLE });
  await client.budgets.set('ann', { usd: 1, per: 'total', agent: 'ann' });

  const env = { ...site.env, WAKELINE_URL: dev.url, WAKELINE_TOKEN: ADMIN_TOKEN };
  const cwd = await site.clone('ann');
  const work = new Child('sh', ['-c', `exec ${command.replace('--board app', `--board ${site.id}`)}`], { env, cwd });
  const hasEnded = async (): Promise<boolean> => {
    const item = (await site.items())['1'];
    return item?.state === 'landed' || item?.attempts !== 0 || work.process.exitCode !== null;
  };
  await until(hasEnded, TIMEOUT_MS).catch(() => undefined);
  await work.kill('SIGTERM');
  process.stderr.write(work.stdout + work.stderr);

  const calls = await endedCalls(client, { agent: 'ann', includeRefused: true }, provider.requests.length);
  const listing = await new Child('wakeline', ['board', 'items', site.id, '--json'], { env }).result();
  return {
    listing: JSON.parse(listing.stdout) as unknown,
    file: await site.onRemote('show', 'ann/1:hello.txt').catch(String),
    outcomes: calls.map(({ outcome }) => outcome),
    models: provider.requests.map(({ model }) => model),
    requestsWithTask: provider.requestsWith(TITLE).length,
    billUsd: provider.billUsd(),
    budget: await client.budgets.get('ann'),
  };
}

try {
  console.log(JSON.stringify(await workOnItem(JSON.parse(process.argv[3] ?? '') as Task)));
} finally {
  await cleanUp();
}
