import { NEXT_STATES, type AgentSummary } from '@wakeline/domain';
import type { Operation } from './history.js';
import type { Random } from '../support/random.js';

const CONTESTED = 6;
/** Fewer than the 64 events in which a repeat is recognised, however long a retry takes. */
const COMMANDS_EACH = 40;

export type Move = Pick<Operation, 'kind' | 'id' | 'verb' | 'input'>;

/** One client's part in a kind's workload. */
export interface Player {
  next(): Move;
  learn(move: Move, reply: object | undefined): void;
}

/**
 * Clients race for a few agents, which are replaced as they are used up. Each also has one of its own, with a long
 * history. Holders often walk away from their leases, and come back with them too late.
 */
export function agentPlayers(prefix: string): (name: string, random: Random) => Player {
  let made = 0;
  const fresh = (): { id: string; uses: number } => ({ id: `${prefix}-${++made}`, uses: 0 });
  const contested = Array.from({ length: CONTESTED }, fresh);
  const states = new Map<string, AgentSummary['state']>();

  return (name, random) => {
    const leases = new Map<string, string>();
    let labelled = 0;
    function choose(): string {
      if (random.next() < 0.35) return `${prefix}-${name}`;
      const slot = random.pick(contested);
      if (slot.uses >= COMMANDS_EACH) Object.assign(slot, fresh());
      slot.uses++;
      return slot.id;
    }
    return {
      next() {
        const id = choose();
        const [state, lease, roll] = [states.get(id), leases.get(id), random.next()];
        const move = (verb: string, input: Move['input']): Move => ({ kind: 'agent', id, verb, input });
        // A new label is never refused and never a no-op, so only its key can keep a repeat out of the log.
        if (!state || roll < 0.45)
          return move('register', { name: id, version: '1', labels: { by: `${name} ${++labelled}` } });
        if (roll < 0.8)
          return move('transition', { from: state, to: random.pick(NEXT_STATES[state]), ...(lease && { lease }) });
        if (!lease) return move('attach', { ttlMs: 1000, holder: name });
        return move(roll < 0.9 ? 'heartbeat' : 'detach', { lease });
      },
      learn({ id, verb }, reply) {
        const { entity, lease } = (reply ?? {}) as { entity?: AgentSummary; lease?: string };
        if (entity) states.set(id, entity.state);
        if (lease) leases.set(id, lease);
        if (verb === 'detach') leases.delete(id);
      },
    };
  };
}
