import { NEXT_STATES, type AgentSummary } from '@wakeline/domain';
import type { Random } from '../../support/random.js';
import type { Operation } from '../history.js';

const CONTESTED_AGENT_COUNT = 6;
/**
 * A duplicate is recognised only within 64 events. An agent is retired before that, so even a slow retry is recognised.
 */
const MAX_COMMANDS_PER_CONTESTED_AGENT = 40;
const OWN_AGENT_CHANCE = 0.35;
/** A random number from 0 to 1 chooses the first verb whose threshold is above it, and otherwise `detach`. */
const THRESHOLDS = { register: 0.45, transition: 0.8, heartbeat: 0.9 };
const LEASE_TTL_MS = 1000;

export type GeneratedCommand = Pick<Operation, 'kind' | 'id' | 'verb' | 'input'>;

/** Chooses one client's commands for one kind. */
export interface CommandGenerator {
  next(): GeneratedCommand;
  /** `reply` is undefined if the command was refused or failed. */
  recordReply(command: GeneratedCommand, reply: object | undefined): void;
}

/**
 * Returns a function that gives each client of the fault suite a generator of random agent commands. The clients race
 * for a few contested agents, which are replaced as they are used up. Each client also has an agent of its own, whose
 * history grows long. Clients often abandon their leases, and use them again after they have expired.
 */
export function agentCommandGenerators(idPrefix: string): (clientName: string, random: Random) => CommandGenerator {
  const agents = new SharedAgents(idPrefix);
  return (clientName, random) => new AgentCommandGenerator(agents, clientName, random);
}

/** What all clients know of the agents. */
class SharedAgents {
  /** The state of each agent, from the latest reply to any client. */
  readonly states = new Map<string, AgentSummary['state']>();
  private readonly contested: { id: string; commandCount: number }[];
  private createdCount = 0;

  constructor(readonly idPrefix: string) {
    this.contested = Array.from({ length: CONTESTED_AGENT_COUNT }, () => ({ id: this.nextId(), commandCount: 0 }));
  }

  pickContestedId(random: Random): string {
    const slot = random.pick(this.contested);
    if (slot.commandCount >= MAX_COMMANDS_PER_CONTESTED_AGENT) {
      slot.id = this.nextId();
      slot.commandCount = 0;
    }
    slot.commandCount++;
    return slot.id;
  }

  private nextId(): string {
    this.createdCount++;
    return `${this.idPrefix}-${this.createdCount}`;
  }
}

class AgentCommandGenerator implements CommandGenerator {
  /** This client's last lease on each agent. The lease may have expired. */
  private readonly leases = new Map<string, string>();
  private labelCount = 0;

  constructor(
    private readonly agents: SharedAgents,
    private readonly clientName: string,
    private readonly random: Random,
  ) {}

  next(): GeneratedCommand {
    const { agents, clientName, random } = this;
    const id = random.chance(OWN_AGENT_CHANCE) ? `${agents.idPrefix}-${clientName}` : agents.pickContestedId(random);
    const state = agents.states.get(id);
    const lease = this.leases.get(id);
    const choice = random.next();
    const command = (verb: string, input: Operation['input']): GeneratedCommand => ({ kind: 'agent', id, verb, input });

    if (!state || choice < THRESHOLDS.register) {
      // A new label is never refused and always adds an event, so only the idempotency key can keep a duplicate out of
      // the log.
      this.labelCount++;
      return command('register', { name: id, version: '1', labels: { by: `${clientName} ${this.labelCount}` } });
    }
    if (choice < THRESHOLDS.transition) {
      return command('transition', { from: state, to: random.pick(NEXT_STATES[state]), ...(lease && { lease }) });
    }
    if (!lease) return command('attach', { ttlMs: LEASE_TTL_MS, holder: clientName });
    return command(choice < THRESHOLDS.heartbeat ? 'heartbeat' : 'detach', { lease });
  }

  recordReply({ id, verb }: GeneratedCommand, reply: object | undefined): void {
    const { entity, lease } = (reply ?? {}) as { entity?: AgentSummary; lease?: string };
    if (entity) this.agents.states.set(id, entity.state);
    if (lease) this.leases.set(id, lease);
    if (verb === 'detach') this.leases.delete(id);
  }
}
