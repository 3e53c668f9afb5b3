import { findKind, HEADER, isDeleted, SENT_HEADER, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, QueryEntry } from '@wakeline/domain';
import { abortable, BaseClient, type Transport } from '@wakeline/sdk';
import type { CommandMessage } from './command-message.js';
import type { World } from './world.js';

const COMMAND_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 2000;

type CommandCall = Parameters<Transport['command']>[3];

/**
 * The SDK's real client, with its retries, on the simulated network. The simulator's users and workers send through it.
 */
export class SimulatedClient extends BaseClient {
  constructor(world: World) {
    super(new SimulatedTransport(world), {});
  }
}

class SimulatedTransport implements Transport {
  constructor(private readonly world: World) {}

  /** One replica answers a command, as in a NATS queue group. Every replica also receives a heartbeat. */
  command(kind: Kind, id: string, verb: string, { body, headers, signal }: CommandCall): Promise<unknown> {
    const { network, scheduler, history, random, replicas } = this.world;
    const sender = scheduler.current;
    const input = JSON.parse(body) as { lease?: string };
    const sentHeader = `${sender.name} ${Math.round(performance.now())}`;
    const message: CommandMessage = { kind, id, verb, input, headers: { ...headers, [SENT_HEADER]: sentHeader } };
    const commandId = headers[HEADER.commandId] ?? '';
    if (!history.commands.has(commandId)) {
      history.commands.set(commandId, { verb, input, arrivals: 0, wasRefused: false });
    }

    const delivery = network.drawDelivery('request');
    if (verb === 'heartbeat') {
      // The checks count a heartbeat that is sent during an outage of Wakeline, since the holder is not at fault. A
      // brief outage is the exception. It only pauses the count of a holder's silence, and doesn't start it again.
      const isOnTime = delivery.fault !== 'lost' && delivery.fault !== 'delayed';
      const isSenderCutOff = scheduler.nowMs < sender.cutOffUntilMs;
      const isInBriefOutage = scheduler.nowMs < history.briefOutageUntilMs;
      if (isOnTime && !isSenderCutOff && !isInBriefOutage) history.recordHeartbeat(input.lease ?? '');
      for (const replica of replicas) network.send(replica.process, delivery, () => replica.receiveHeartbeat(message));
    }

    const onlineReplicas = [...replicas].filter(({ process }) => network.isOnline(process));
    if (onlineReplicas.length === 0) return Promise.reject(new WakelineError('unavailable', 'No replica is running'));
    const replica = random.pick(onlineReplicas);
    const reply = network.request(replica.process, COMMAND_TIMEOUT_MS, () => replica.execute(message), delivery);
    return abortable(reply, signal).catch(rethrowAbortAsTimeout(signal));
  }

  query({ kind: kindName, verb }: QueryEntry): Promise<unknown> {
    if (verb !== 'list') throw new Error(`The simulator answers only list, and not ${verb}`);
    const kind = findKind(kindName);
    return this.world.queryViews(QUERY_TIMEOUT_MS, (views) => {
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

function rethrowAbortAsTimeout(signal: AbortSignal): (error: unknown) => never {
  return (error) => {
    throw error === signal.reason ? new WakelineError('timeout', 'The attempt took too long') : error;
  };
}
