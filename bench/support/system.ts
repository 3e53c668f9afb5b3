// The load that the benchmarks put on Wakeline and on its peers alike: agents that cycle through their states, and
// runs.
import assert from 'node:assert/strict';
import { percentilesOf } from './statistics.js';

const STATE_CYCLE = ['starting', 'running', 'paused', 'running', 'stopping', 'stopped'];
const AGENT_COUNT = 1000;
const WARM_UP_MS = 3000;
const MEASURE_MS = 8000;
/** The history of one agent in this many is verified. */
const VERIFY_EVERY = 10;
export const STEPS_PER_RUN = 5;

export interface Transition {
  from: string;
  to: string;
}

/** The system under test, which is Wakeline or a peer. */
export interface System {
  /** Creates an agent in the state `starting`. */
  create(id: string): Promise<unknown>;
  /** Resolves with false if the transition was refused. */
  transition(id: string, transition: Transition): Promise<boolean>;
  /** The states that the agent has entered since it was created. */
  history(id: string): Promise<string[]>;
  /** Runs five steps that count up from 0. Resolves with the last step's output, once the run has ended. */
  run: (id: string) => Promise<number>;
  /** The same steps as a blueprint, with all its phases. Only Wakeline has this. */
  runBlueprint?: (id: string) => Promise<number>;
}

export interface Measurement {
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
}

/** Agents that cycle through their states. It counts each agent's transitions, and so knows which comes next. */
export class Fleet {
  readonly agents = Array.from({ length: AGENT_COUNT }, (_, index) => ({ id: `agent-${index}`, transitionCount: 0 }));

  static async createIn(system: System): Promise<Fleet> {
    const fleet = new Fleet();
    await forEachConcurrently(fleet.agents, ({ id }) => system.create(id));
    return fleet;
  }

  /** Sends an agent's next transition. The index wraps around. */
  async advance(system: System, index: number): Promise<void> {
    const agent = this.agents[index % AGENT_COUNT];
    assert(agent);
    const transition = transitionAt(agent.transitionCount);
    agent.transitionCount++;
    assert(await system.transition(agent.id, transition), 'A transition was refused');
  }

  /** Each client has agents of its own, so that no two requests conflict. */
  measureTransitions(system: System, clientCount: number): Promise<Measurement> {
    const agentsPerClient = Math.floor(AGENT_COUNT / clientCount);
    return measureClosedLoop(clientCount, (client, requestNumber) =>
      this.advance(system, client * agentsPerClient + (requestNumber % agentsPerClient)),
    );
  }

  /**
   * A figure counts only if a transition from the wrong state is refused, and the histories are what was acknowledged.
   */
  verify(system: System): Promise<void> {
    const sample = this.agents.filter((_, index) => index % VERIFY_EVERY === 0);
    return forEachConcurrently(sample, async ({ id, transitionCount }) => {
      assert.equal(await system.transition(id, transitionAt(transitionCount + 1)), false);
      const expectedStates = Array.from({ length: transitionCount }, (_, index) => transitionAt(index).to);
      assert.deepEqual(await system.history(id), expectedStates);
    });
  }
}

export function measureRuns(run: System['run'], idPrefix: string, clientCount: number): Promise<Measurement> {
  return measureClosedLoop(clientCount, async (client, requestNumber) => {
    assert.equal(await run(`${idPrefix}-${client}-${requestNumber}`), STEPS_PER_RUN);
  });
}

/** The transition that an agent makes after `index` earlier transitions, counting from `starting`. */
export function transitionAt(index: number): Transition {
  const { length } = STATE_CYCLE;
  return { from: STATE_CYCLE[index % length] ?? '', to: STATE_CYCLE[(index + 1) % length] ?? '' };
}

export async function forEachConcurrently<T>(
  items: T[],
  action: (item: T) => Promise<unknown>,
  concurrency = 16,
): Promise<void> {
  // The loops share one iterator, so each item is taken once.
  const queue = items.values();
  async function drainQueue(): Promise<void> {
    for (const item of queue) await action(item);
  }
  await Promise.all(Array.from({ length: concurrency }, drainQueue));
}

/** Each client sends its next request when its last is answered. Only answers within the measured period count. */
export async function measureClosedLoop(
  clientCount: number,
  send: (client: number, requestNumber: number) => Promise<void>,
  { warmUpMs = WARM_UP_MS, measureMs = MEASURE_MS } = {},
): Promise<Measurement> {
  const startMs = performance.now() + warmUpMs;
  const endMs = startMs + measureMs;
  const latenciesMs: number[] = [];

  async function runClient(client: number): Promise<void> {
    for (let requestNumber = 0; ; requestNumber++) {
      const sentMs = performance.now();
      if (sentMs >= endMs) return;
      await send(client, requestNumber);
      const answeredMs = performance.now();
      if (answeredMs >= startMs && answeredMs < endMs) latenciesMs.push(answeredMs - sentMs);
    }
  }

  await Promise.all(Array.from({ length: clientCount }, (_, client) => runClient(client)));
  return { perSecond: Math.round((1000 * latenciesMs.length) / measureMs), ...percentilesOf(latenciesMs) };
}
