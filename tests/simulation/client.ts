import { findKind, HEADER, isDeleted, SENT_HEADER, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, QueryEntry } from '@wakeline/domain';
import { abortable, BaseClient, type Transport } from '@wakeline/sdk';
import type { CommandMessage } from './command-message.js';
import type { World } from './world.js';

const COMMAND_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 2000;

type Call = Parameters<Transport['command']>[3];

/** The SDK's client, on the simulated network. */
export class SimulatedClient extends BaseClient {
  constructor(world: World) {
    super(new SimulatedTransport(world), {});
  }
}

class SimulatedTransport implements Transport {
  constructor(private readonly world: World) {}

  /** One replica answers a command, as in a queue group. Every replica hears a heartbeat. */
  command(kind: Kind, id: string, verb: string, { body, headers, signal }: Call): Promise<unknown> {
    const { network, scheduler, history, random, replicas } = this.world;
    const sender = scheduler.current;
    const input = JSON.parse(body) as { lease?: string };
    const stamp = `${sender.name} ${Math.round(performance.now())}`;
    const message: CommandMessage = { kind, id, verb, input, headers: { ...headers, [SENT_HEADER]: stamp } };
    const commandId = headers[HEADER.commandId] ?? '';
    if (!history.commands.has(commandId))
      history.commands.set(commandId, { verb, input, arrivals: 0, wasRefused: false });

    const fate = network.drawFate('request');
    if (verb === 'heartbeat') {
      // A heartbeat that is sent into an outage of Wakeline counts, since the holder is not at fault. A brief outage
      // is the exception: it only pauses the count of a holder's silence, which a lost heartbeat can't start again.
      const isOnTime = fate.fault !== 'lost' && fate.fault !== 'delayed';
      const counts = isOnTime && scheduler.nowMs >= Math.max(sender.cutOffUntilMs, history.briefOutageUntilMs);
      if (counts) history.recordHeartbeat(input.lease ?? '');
      for (const replica of replicas) network.send(replica.process, fate, () => replica.hearHeartbeat(message));
    }

    const responders = [...replicas].filter(({ process }) => network.isOnline(process));
    if (responders.length === 0) return Promise.reject(new WakelineError('unavailable', 'No replica is running'));
    const replica = random.pick(responders);
    const reply = network.request(replica.process, COMMAND_TIMEOUT_MS, () => replica.execute(message), fate);
    return abortable(reply, signal).catch(asTimeout(signal));
  }

  query({ kind: kindName, verb }: QueryEntry): Promise<unknown> {
    if (verb !== 'list') throw new Error(`The simulator answers only list, and not ${verb}`);
    const kind = findKind(kindName);
    return this.world.askViews(QUERY_TIMEOUT_MS, (views) => {
      const states = views.statesOf(kind).filter((state) => !isDeleted(kind, state));
      return { items: states.map((state) => kind.summarize(state, Date.now())), next: null };
    });
  }

  follow(): AsyncIterable<HistoryItem> {
    throw new Error('The simulator has no live events. Workers find all their work by polling');
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}

function asTimeout(signal: AbortSignal): (error: unknown) => never {
  return (error) => {
    throw error === signal.reason ? new WakelineError('timeout', 'The attempt took too long') : error;
  };
}
