import { findCommand, findKind, ownerFilterOf, validate, WakelineError } from '@wakeline/domain';
import type { CloudEvent } from '@wakeline/domain';
import { logSubject, memoryStorage, parseEntry, type Storage } from '@wakeline/log';
import type { CallerRequest, Reply } from '../../apps/lifecycle/src/commands.js';
import type { Environment } from '../../apps/lifecycle/src/environment.js';
import { Kernel } from '../../apps/lifecycle/src/kernel.js';
import type { Origin } from '../../apps/lifecycle/src/write/request.js';
import { MemoryViews } from './memory-views.js';

export const PULSE_EVERY_MS = 250;
const ADMIN: Origin = { authtype: 'none', authid: 'ops', role: 'admin', via: 'nats' };

function ignore(): void {}

/** The kernel's dependencies, with no server behind them. The store never fills, and the log was never restored. */
export function memoryEnvironment(storage: Storage): Environment {
  return {
    storage,
    capacity: {
      isFull: false,
      fault: undefined,
      spendReserve: async () => {},
      explainUnansweredAppend: async () => {},
    },
    views: new MemoryViews(storage.events),
    lastRestore: () => Promise.resolve(undefined),
    isServing: () => true,
    logger: { debug: ignore, warn: ignore },
    telemetry: {
      countConflict: ignore,
      countExpiredLease: ignore,
      countErasedByRule: ignore,
      startAppendSpan: () => ({ traceparent: undefined, end: ignore, fail: ignore }),
    },
  };
}

/**
 * Builds a command as the transport would hand it to the kernel. The caller is an admin, unless `sender` overrides
 * that.
 */
export function requestOf(
  kindName: string,
  id: string,
  verb: string,
  input: object = {},
  sender: Partial<Origin> = {},
): CallerRequest {
  const kind = findKind(kindName);
  const command = findCommand(kind, verb);
  const origin = { ...ADMIN, ...sender };
  const checkOwner = (owner: string): void => {
    const allowedOwner = ownerFilterOf({ ...origin, role: origin.role ?? null });
    if (allowedOwner !== undefined && allowedOwner !== owner) {
      throw new WakelineError('forbidden', `${id} is another owner's`);
    }
  };
  return { kind, id, verb, command, input: validate(command.input, input), origin, checkOwner };
}

/**
 * The production kernel on the memory store, for tests of rules. Two of them on one storage are two replicas.
 * With Jest's fake timers, `advanceTimersByTimeAsync` runs its sweeper through any length of time.
 */
export class TestKernel extends Kernel {
  private pulse: NodeJS.Timeout | undefined;

  constructor(
    readonly storage: Storage = memoryStorage(),
    overrides: Partial<Environment> = {},
  ) {
    super({ ...memoryEnvironment(storage), ...overrides });
  }

  override start(): void {
    this.pulse = setInterval(() => this.heartbeats.pulse('nats', 'test'), PULSE_EVERY_MS);
    super.start();
  }

  override stop(): Promise<void> {
    clearInterval(this.pulse);
    return super.stop();
  }

  /** Executes a command. A heartbeat is also recorded for its lease, as the transport would record it. */
  async send(...command: Parameters<typeof requestOf>): Promise<Reply> {
    const request = requestOf(...command);
    const { kind, id, verb, input, origin } = request;
    if (verb === 'heartbeat') {
      const heartbeat = {
        ...(input as { lease: string }),
        kind: kind.name,
        id,
        via: origin.via,
        sender: origin.authid,
      };
      await this.heartbeats.receive(heartbeat, () => Promise.resolve(true));
    }
    return this.commands.execute(request);
  }

  /** An entity's summary, as the log has it. */
  async get(kindName: string, id: string): Promise<object> {
    const kind = findKind(kindName);
    return kind.summarize(await this.entities.read(kind, { id }), Date.now());
  }

  async history(kindName: string, id: string): Promise<CloudEvent[]> {
    const events: CloudEvent[] = [];
    for await (const entry of this.storage.events.walk(logSubject(kindName, id), 0)) {
      const parsed = parseEntry(entry);
      if (parsed) events.push(parsed.event);
    }
    return events;
  }
}
