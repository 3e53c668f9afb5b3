import { hash } from 'node:crypto';
import { canonicalJson } from '@wakeline/domain';
import type { Stored } from './history.js';
import { nameOf, type Fault } from './stored.js';

type Command = [verb: string, input: object];

/**
 * A bundler's event does not name its lease, but it has the hash of its command, which did. So the command is made
 * again from the event, with the lease of its time, and must give that hash.
 */
export function checkBundler(stored: readonly Stored[], fault: Fault): void {
  const landed = new Map<unknown, unknown>();
  let lease: string | undefined;
  for (const each of stored) {
    const [name, { position, event }] = [nameOf(each), each];
    const commands = commandsOf(each, landed);
    const made = ([verb, input]: Command): boolean =>
      lease !== undefined && hash('sha256', canonicalJson([verb, { ...input, lease }])) === event.commandhash;
    if (commands && !commands.some(made)) fault('stale lease', `${name}, at ${position}, lacks the lease of its time`);
    if (name === 'claimed' && lease) fault('two holders', `the lease at ${position} was granted over another`);
    if (name === 'claimed') lease = event.id;
    if (name === 'resigned') lease = undefined;
    if (name === 'landed') landed.set(event.data.item, event.data.commit);
  }
  if (lease) fault('stuck lease', 'it is still held');
}

/** The commands that can have made an event, less their lease. There are none if it needs no lease. */
function commandsOf(stored: Stored, landed: Map<unknown, unknown>): Command[] | undefined {
  const [name, { data }] = [nameOf(stored), stored.event];
  switch (name) {
    case 'bundled': {
      const { bundle: _, items, ...built } = data;
      return [['bundle', { ...built, items: (items as string[]).map((item) => ({ item, commit: landed.get(item) })) }]];
    }
    case 'merged':
      // Its commit is the bundle's head unless the command gave one.
      return [data, { bundle: data.bundle }].map((given) => ['close', { ...given, outcome: name }]);
    case 'split':
    case 'rejected':
    case 'dissolved':
      return [['close', { ...data, outcome: name }]];
    case 'revised':
      return [['revise', data]];
    case 'tidied':
      return [['tidy', data]];
    case 'raised':
    case 'flagged':
      return [['raise', data]];
    case 'returned':
      return data.trigger === 'report' ? undefined : [['recall', data]];
    case 'resigned':
      return data.trigger === 'report' ? [['resign', {}]] : undefined;
    default:
      return undefined;
  }
}
