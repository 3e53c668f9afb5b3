import assert from 'node:assert/strict';
import type { Client } from '@wakeline/sdk';
import { serve, type Running } from '../../tests/support/stack.js';
import { startSecuredDev } from '../support/servers.js';
import { isSameUsd, type Bill, type Endpoint, type Target } from './target.js';

const AGENT = 'caller';
const BUDGET_USD = 10_000;

export interface WakelineTarget extends Target {
  proxy: Running;
  /** Starts another proxy for the same installation. */
  startProxy(): Promise<Running & { endpoint: Endpoint }>;
}

/** Starts `wakeline dev`, and a proxy in a process of its own. One budget covers every call, and transcripts are on. */
export async function startWakeline(provider: Endpoint): Promise<WakelineTarget> {
  const { admin, natsUrl } = await startSecuredDev();
  const { token: key } = await admin.tokens.create(AGENT, { role: 'agent' });
  const { token: workerToken } = await admin.tokens.create('proxy', { role: 'worker' });
  await admin.budgets.set('everything', { usd: BUDGET_USD, per: 'total' });

  const startProxy: WakelineTarget['startProxy'] = async () => {
    const proxy = await serve('proxy', {
      WAKELINE_NATS_URL: natsUrl,
      WAKELINE_TOKEN: workerToken ?? '',
      WAKELINE_RATE_LIMIT: '0',
      WAKELINE_PROXY_TRANSCRIPTS: 'true',
      WAKELINE_OPENAI_PLATFORM_URL: provider.url,
      OPENAI_PLATFORM_API_KEY: provider.key,
    });
    return { ...proxy, endpoint: { url: `${proxy.url}/proxy/openai/v1`, key: key ?? '' } };
  };

  async function checkBudget({ costUsd }: Bill): Promise<void> {
    const { spentUsd = 0, heldUsd } = await admin.budgets.get('everything');
    assert(isSameUsd(spentUsd, costUsd), `The budget has counted $${spentUsd} of $${costUsd}`);
    assert.equal(heldUsd, 0);
  }

  const proxy = await startProxy();
  return { endpoints: [proxy.endpoint], proxy, startProxy, readRecords: () => readRecords(admin), checkBudget };
}

/** A call is recorded in full once it is in both the report of spending and a transcript. */
async function readRecords(admin: Client): Promise<Bill> {
  const [{ calls, costUsd } = { calls: 0, costUsd: 0 }] = (await admin.spend({ agent: AGENT })).items;
  const { items: transcripts } = await admin.transcripts.list({ agent: AGENT, limit: 1000 });
  const transcribedCalls = transcripts.reduce((sum, transcript) => sum + transcript.calls, 0);
  return { calls: Math.min(calls, transcribedCalls), costUsd };
}
