import { OPERATORS, READERS, RUNNERS, without } from '@testing/samples';

export const plural = 'runs';

export const needs = ['blueprint'];

const lease = 'none';
const digest = '0'.repeat(64);

export const access = {
  start: [OPERATORS, { blueprint: 'b' }],
  delete: [OPERATORS],
  cancel: [OPERATORS],
  approve: [OPERATORS],
  reject: [OPERATORS],
  signal: [OPERATORS, { name: 'go' }],
  claim: [RUNNERS, { worker: 'w' }],
  heartbeat: [RUNNERS, { lease }],
  advance: [RUNNERS, { lease, to: 'loaded' }],
  plan: [RUNNERS, { lease, by: 'model', decisions: [] }],
  begin: [RUNNERS, { lease, index: 0, step: 's', skill: 's', attempt: 1 }],
  attempt: [
    RUNNERS,
    {
      lease,
      step: 's',
      skill: 's',
      index: 0,
      attempt: 1,
      status: 'failed',
      next: 'continue',
      startedAt: '2026-01-01T00:00:00Z',
      durationMs: 1,
    },
  ],
  call: [
    RUNNERS,
    { lease, key: 'k', purpose: 'plan', provider: 'p', model: 'm', inputTokens: 1, outputTokens: 1, durationMs: 1 },
  ],
  ask: [RUNNERS, { lease, step: 's', kind: 'approval', message: '?' }],
  reflect: [RUNNERS, { lease, by: 'rules', goalMet: true, summary: '', worked: [], failed: [], lessons: [] }],
  warn: [RUNNERS, { lease, message: '!' }],
  wait: [RUNNERS, { lease, sequence: 1, step: 's', kind: 'sleep', duration: 1 }],
  suspend: [RUNNERS, { lease, revision: 1 }],
  unwind: [RUNNERS, { lease, error: { reason: 'r', message: '!' } }],
  finish: [RUNNERS, { lease }],
  upload: [RUNNERS, { lease, digest, bytes: 0, offset: 0, base64: '' }],
  release: [RUNNERS, { lease }],
  list: [READERS],
  get: [READERS],
  log: [READERS],
  decisions: [READERS],
  trace: [READERS],
  calls: [READERS],
  waits: [READERS],
  blob: [READERS, { digest }],
  events: [READERS],
};

export const firstCommand = (id) => ['start', { blueprint: id, pool: 'none' }];

// An upload's text must be base64.
export const notSentAwkwardly = ['upload'];

export async function sendAwkwardly({ send, id, other, text, pool, ttlMs }) {
  const start = {
    blueprint: id,
    pool,
    agent: 'runner',
    persistent: true,
    ...without('version', 'from', 'step', 'workflow', 'input', 'throttle'),
  };
  await send('start', start);
  const step = { index: 0, step: 'toString', skill: 'constructor', attempt: 1 };

  /** Takes a run as far as its first step, which then waits for approval. */
  async function runUntilApproval(command) {
    const { lease } = await command('claim', { pool, ttlMs });
    for (const to of ['loaded', 'planning']) await command('advance', { lease, to, ...without('error', 'output') });
    await command('plan', { lease, decisions: [{ step: step.step, skill: step.skill, reason: text(1024) }] });
    await command('advance', { lease, to: 'executing', ...without('error', 'output') });
    await command('ask', { lease, step: step.step, kind: 'approval' });
  }

  await runUntilApproval(send);
  await send('approve', without('step', 'answer'));
  const { lease } = await send('claim', { pool, ttlMs });
  const advance = (to) => send('advance', { lease, to, ...without('error', 'output') });
  await send('begin', { lease, ...step });
  await send('call', { lease, ...without('sequence') });
  await send('warn', { lease, ...without('sequence') });
  await send('attempt', { lease, ...step, status: 'succeeded', next: 'continue', ...without('item', 'sequence') });
  await advance('reflecting');
  await send('reflect', { lease });
  await advance('persisted');
  await advance('terminated');

  const rejected = other('run', `${id}-rejected`);
  await rejected('start', start);
  await runUntilApproval(rejected);
  await rejected('reject', without('step'));
  await rejected('cancel');

  await sendWorkflowAwkwardly(other('run', `${id}-workflow`), { text, pool, ttlMs });
}

async function sendWorkflowAwkwardly(send, { text, pool, ttlMs }) {
  const json = JSON.stringify({ [text(8)]: text(10_000) });
  const blueprintFields = ['blueprint', 'version', 'context', 'asTyped', 'persistent', 'from', 'step', 'throttle'];
  await send('start', { workflow: 'constructor', pool, agent: 'runner', ...without(...blueprintFields) });
  await send('signal', { name: 'toString' });
  const { lease } = await send('claim', { pool, ttlMs, workflows: ['constructor'] });

  await send('attempt', { lease, sequence: 1 });
  const approval = {
    kind: 'approval',
    duration: '1d',
    schema: '{}',
    input: json,
    ...without('signal', 'approvers', 'blueprint', 'throttle'),
  };
  await send('wait', { lease, sequence: 2, ...approval });
  await send('approve', without('step'));
  await send('unwind', { lease });
  await send('finish', { lease, output: json, hasUnwound: true });
}
