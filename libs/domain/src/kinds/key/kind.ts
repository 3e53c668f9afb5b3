import { z } from 'zod';
import { defineFact, defineKind, emit, entityEventsQuery, GetEntityInput, Id, Key } from '../../core/index.js';
import { LeaseInput, mayAccessAllOwners, refuse, unchanged } from '../../core/index.js';
import type { Decision, DecisionContext, FactRequest } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import type { AgentRecord } from '../agent/state.js';
import { RUN, type RunRecord } from '../run/state.js';
import { events, fold, KeySummary, type KeyChange } from './state.js';

const IssueKeyInput = LeaseInput.extend({
  agent: Id.optional().describe('The agent whose lease you hold'),
  run: Id.optional().describe('For a worker: the run whose lease you hold'),
  board: Id.optional().describe("The board that the key's calls are for"),
  item: Key.optional().describe("The item that the key's calls are for"),
}).refine(({ agent, run }) => (agent === undefined) !== (run === undefined), {
  path: ['agent'],
  message: 'or run is required, and not both',
});
type IssueKeyInput = z.output<typeof IssueKeyInput>;

type Holding = { agent?: AgentRecord | undefined; run?: RunRecord | undefined };

const holding = defineFact(async ({ input }: FactRequest<unknown, IssueKeyInput>, reader): Promise<Holding> => {
  if (input.run !== undefined) return { run: await reader.load(RUN, input.run) };
  return { agent: await readAgent(reader, input.agent ?? '') };
});

function issue(input: IssueKeyInput, context: DecisionContext<{ holding: Holding }>): Decision<KeyChange> {
  const { agent, run } = context.facts.holding;
  const { lease, board, item } = input;
  const isWorker = mayAccessAllOwners(context.role);
  if (run?.lease?.id === lease && isWorker) {
    return emit({ name: 'issued', data: { owner: run.startedBy, agent: run.agent, run: run.id, lease } }, run.lease);
  }

  // Any viewer can read a lease's id, so the id alone must not let a caller spend in another holder's name.
  const isHolder = agent?.lease?.by === context.caller && (context.agent ?? agent.id) === agent.id;
  if (agent?.lease?.id === lease && isHolder) {
    return emit({ name: 'issued', data: { owner: context.caller, agent: agent.id, lease, board, item } }, agent.lease);
  }
  return refuse('lease_lost', `You do not hold ${input.agent ?? input.run} under that lease`);
}

function issueAgain({ id, lease }: KeySummary, input: IssueKeyInput): Decision<KeyChange> {
  return input.lease === lease ? unchanged : refuse('exists', `The key ${id} belongs to another lease`);
}

const workerQuery = { role: 'worker', service: 'lifecycle' } as const;

/**
 * The kind `key`: lets a program use the model proxy for as long as a lease lasts. The lease's holder makes the key up,
 * and the key's id is its SHA-256, so the key itself never reaches the log.
 */
export const key = defineKind({
  name: 'key',
  plural: 'keys',
  help: 'The keys to the model proxy, each of which ends with a lease',
  events,
  openingEvent: 'issued',
  foldVersion: 1,
  fold,
  summary: KeySummary,
  summarize: (record: KeySummary) => record,
  columns: ['id', 'agent', 'run', 'owner'],
  decisiveEvents: ['issued'],
  narrate: ({ data }: KeyChange) => `was issued for ${data.run ? `the run ${data.run}` : data.agent}`,
  commands: {
    issue: {
      role: 'agent',
      help: 'Bind a key to your lease. The id is the SHA-256, in hex, of a secret that begins with wlk_',
      input: IssueKeyInput,
      facts: { holding },
      create: issue,
      decide: issueAgain,
    },
  },
  queries: {
    get: { ...workerQuery, help: 'Show what a key is for', path: '/{id}', input: GetEntityInput, output: KeySummary },
    events: { ...entityEventsQuery, role: 'worker' },
  },
});
