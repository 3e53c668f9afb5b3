import assert from 'node:assert/strict';
import { spread } from './spread.js';

const CYCLE = ['starting', 'running', 'paused', 'running', 'stopping', 'stopped'];
const AGENTS = 1000;
const WARM_UP_MS = 3000;
const MEASURE_MS = 8000;

export interface Move {
  from: string;
  to: string;
}

/** Wakeline or a peer, as the load sees it. An agent begins as `starting`. */
export interface System {
  create(id: string): Promise<unknown>;
  /** False if it was refused. */
  transition(id: string, move: Move): Promise<boolean>;
  history(id: string): Promise<string[]>;
  /** Five steps that count from 0. It resolves with the last one's output, once the run has ended. */
  run(id: string): Promise<number>;
}

export interface Speed {
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
}

export function moveAt(step: number): Move {
  return { from: CYCLE[step % CYCLE.length] ?? '', to: CYCLE[(step + 1) % CYCLE.length] ?? '' };
}

/** Each client sends its next request when the last is answered. */
async function closedLoop(clients: number, request: (client: number, nth: number) => Promise<void>): Promise<Speed> {
  const beginMs = performance.now() + WARM_UP_MS;
  const times: number[] = [];
  const loop = async (_: unknown, client: number): Promise<void> => {
    for (let nth = 0, sentMs; (sentMs = performance.now()) < beginMs + MEASURE_MS; nth++) {
      await request(client, nth);
      const sinceMs = performance.now() - beginMs;
      if (sinceMs >= 0 && sinceMs < MEASURE_MS) times.push(performance.now() - sentMs);
    }
  };
  await Promise.all(Array.from({ length: clients }, loop));
  return { perSecond: Math.round((1000 * times.length) / MEASURE_MS), ...spread(times) };
}

export async function eachOf<T>(items: T[], work: (item: T) => Promise<unknown>, atOnce = 16): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

/** Agents that go round their states, and how many moves of each were acknowledged. */
export class Fleet {
  readonly agents = Array.from({ length: AGENTS }, (_, index) => ({ id: `agent-${index}`, moves: 0 }));

  static async of(system: System): Promise<Fleet> {
    const fleet = new Fleet();
    await eachOf(fleet.agents, ({ id }) => system.create(id));
    return fleet;
  }

  async move(system: System, index: number): Promise<void> {
    const agent = this.agents[index % AGENTS];
    assert(agent && (await system.transition(agent.id, moveAt(agent.moves++))), 'A move was refused');
  }

  measure(system: System, clients: number): Promise<Speed> {
    const each = Math.floor(AGENTS / clients);
    return closedLoop(clients, (client, nth) => this.move(system, client * each + (nth % each)));
  }

  /** A figure counts only if the histories are exactly what was acknowledged, and a stale move is refused. */
  check(system: System): Promise<void> {
    return eachOf(
      this.agents.filter((_, index) => index % 10 === 0),
      async ({ id, moves }) => {
        assert.equal(await system.transition(id, moveAt(moves + 1)), false);
        assert.deepEqual(
          await system.history(id),
          Array.from({ length: moves }, (_, step) => moveAt(step).to),
        );
      },
    );
  }
}

export function measureRuns(system: System, clients: number): Promise<Speed> {
  return closedLoop(clients, async (client, nth) => assert.equal(await system.run(`run-${client}-${nth}`), 5));
}
