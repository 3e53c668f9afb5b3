import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Child } from '../../tests/support/child.js';
import { freePort } from '../../tests/support/ports.js';
import { tempDir } from '../../tests/support/scope.js';
import { until } from '../../tests/support/until.js';
import { isSameUsd, type Bill, type Endpoint, type Target } from './target.js';

const START_TIMEOUT_MS = 300_000;
const WORKER_COUNT = availableParallelism();

export const LITELLM_CAVEAT =
  `LiteLLM ran with ${WORKER_COUNT} workers and NO DATABASE, since Prisma's engines come from no package registry. ` +
  'It checked only its master key, kept a budget in the memory of each worker, and logged each call to a file that ' +
  'it never synced. With a database it would have more to do.';

/** LiteLLM fetches these lists from the internet, unless it is told to use its own copies. */
const LOCAL_COPIES = [
  'MODEL_COST_MAP',
  'ANTHROPIC_BETA_HEADERS',
  'AUTOROUTER_PRESETS',
  'BLOG_POSTS',
  'POLICY_TEMPLATES',
];

/**
 * Starts one LiteLLM with one worker for each core, as its guide to production advises. Workers that share a port get
 * uneven shares of a few lasting connections, which would count against LiteLLM.
 */
export async function startLiteLlm(provider: Endpoint): Promise<Target> {
  const home = tempDir();
  cpSync('bench/peers/litellm', home, { recursive: true });
  const spendLog = join(home, 'spend.jsonl');
  const env = {
    HOME: home,
    LITELLM_MODE: 'PRODUCTION',
    LITELLM_LOG: 'ERROR',
    LITELLM_TELEMETRY_DISABLED: 'true',
    LITELLM_MASTER_KEY: `sk-${randomBytes(24).toString('hex')}`,
    ...Object.fromEntries(LOCAL_COPIES.map((name) => [`LITELLM_LOCAL_${name}`, 'True'])),
    AWS_EC2_METADATA_DISABLED: 'true',
    HF_HUB_OFFLINE: '1',
    STAND_IN_URL: provider.url,
    STAND_IN_KEY: provider.key,
    SPEND_LOG: spendLog,
  };
  const origins = await Promise.all(Array.from({ length: WORKER_COUNT }, () => startWorker(home, env)));
  const key = env.LITELLM_MASTER_KEY;

  async function checkBudget({ costUsd }: Bill): Promise<void> {
    let spentUsd = 0;
    for (const origin of origins) spentUsd += await readBudget(origin, key);
    assert(isSameUsd(spentUsd, costUsd), `The workers' budgets have counted $${spentUsd} of $${costUsd}`);
  }
  const endpoints = origins.map((origin) => ({ url: `${origin}/v1`, key }));
  return { endpoints, readRecords: () => Promise.resolve(readSpendLog(spendLog)), checkBudget };
}

/** Starts the program that `LITELLM` names, with none of this process's environment. Returns its address. */
async function startWorker(cwd: string, env: Record<string, string>): Promise<string> {
  const program = process.env.LITELLM;
  assert(program, 'LITELLM must name the program; `npm run bench:proxy` installs it');
  const port = await freePort();
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const flags = ['--config', 'config.yaml', '--host', '127.0.0.1', '--port', port, '--num_workers', 1];
  // The connections of the load are idle while another load runs, and must not be closed just as they are used again.
  const child = new Child('env', ['-i', ...variables, program, ...flags, '--keepalive_timeout', 120], { cwd });

  const origin = `http://127.0.0.1:${port}`;
  const isUp = async (): Promise<boolean> => (await fetch(`${origin}/health/liveliness`)).ok;
  await until(isUp, START_TIMEOUT_MS).catch((cause: unknown) => {
    throw new Error(`LiteLLM did not start:\n${child.stdout}\n${child.stderr}`, { cause });
  });
  return origin;
}

async function readBudget(origin: string, key: string): Promise<number> {
  const response = await fetch(`${origin}/provider/budgets`, { headers: { authorization: `Bearer ${key}` } });
  if (!response.ok) throw new Error(`LiteLLM did not show its budget: ${await response.text()}`);
  const { providers } = (await response.json()) as { providers: { openai: { spend: number } } };
  return providers.openai.spend;
}

function readSpendLog(file: string): Bill {
  const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  const costsUsd = lines.map((line) => (JSON.parse(line) as { response_cost: number }).response_cost);
  return { calls: costsUsd.length, costUsd: costsUsd.reduce((sum, costUsd) => sum + costUsd, 0) };
}
