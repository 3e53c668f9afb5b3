import type { StoredEvent } from '../history.js';
import { nameOf, type ReportViolation } from './stored-events.js';

interface ItemTransition {
  from: string[];
  to: string;
}

interface TrackedItem {
  state: string;
  failures: number;
  /** The agent that the item was last assigned to. */
  agent?: string;
  /** The commit that was last landed for the item. */
  commit?: string;
}

/** The states in which an agent holds the item. */
const HELD_STATES = ['assigned', 'working'];
/** For each event, the states that its items may be in, and the state that it leaves them in. */
const TRANSITIONS: Record<string, ItemTransition> = {
  added: { from: ['unknown'], to: 'ready' },
  assigned: { from: ['ready'], to: 'assigned' },
  progressed: { from: HELD_STATES, to: 'working' },
  landed: { from: HELD_STATES, to: 'landed' },
  returned: { from: [...HELD_STATES, 'landed'], to: 'ready' },
  bundled: { from: ['landed'], to: 'bundled' },
  merged: { from: ['bundled'], to: 'merged' },
  split: { from: ['bundled'], to: 'landed' },
  dissolved: { from: ['bundled'], to: 'landed' },
  rejected: { from: ['bundled'], to: 'ready' },
  tidied: { from: ['merged'], to: 'tidied' },
};
const BUNDLE_CLOSING_EVENTS = ['merged', 'split', 'dissolved', 'rejected'];
/** An item that has failed this often is parked. */
const MAX_FAILURES = 3;

/**
 * Follows a board's items through its events, and reports each transition that is not allowed. It is a second model of
 * the board, for the fault suite, so that a bug in the board's own fold can't hide.
 */
export class ItemTracker {
  readonly items = new Map<string, TrackedItem>();
  /** The id of the item that each agent holds. */
  readonly itemsByAgent = new Map<string, string>();
  private readonly itemsByOpenBundle = new Map<unknown, string[]>();

  constructor(private readonly report: ReportViolation) {}

  apply(stored: StoredEvent): void {
    const name = nameOf(stored);
    const transition = TRANSITIONS[name];
    if (!transition) return;

    const { data } = stored.event;
    const isClosing = BUNDLE_CLOSING_EVENTS.includes(name);
    const ids = isClosing ? this.itemsByOpenBundle.get(data.bundle) : itemIdsOf(stored);
    if (!ids) {
      this.report('illegal state', `${name}, at ${stored.position}, is of no open bundle`);
      return;
    }

    if (name === 'bundled') this.itemsByOpenBundle.set(data.bundle, ids);
    if (isClosing) this.itemsByOpenBundle.delete(data.bundle);
    for (const id of ids) this.applyToItem(id, stored, transition);
  }

  private applyToItem(id: string, stored: StoredEvent, { from, to }: ItemTransition): void {
    const name = nameOf(stored);
    const { data } = stored.event;
    const agent = String(data.agent);
    const label = `${id} was ${name} at ${stored.position}`;
    const item = this.items.get(id) ?? { state: 'unknown', failures: 0 };
    this.items.set(id, item);

    const holder = HELD_STATES.includes(item.state) ? item.agent : undefined;
    const isTakenFromHolder = name === 'assigned' || (name === 'landed' && agent !== holder);
    if (holder && isTakenFromHolder) this.report('two agents', `${label}, for ${agent}, while ${holder} held it`);
    else if (!from.includes(item.state)) this.report('illegal state', `${label}, while it was ${item.state}`);

    if (holder && to !== 'working') this.itemsByAgent.delete(holder);
    if (name === 'assigned') {
      const otherItem = this.itemsByAgent.get(agent);
      if (otherItem !== undefined) this.report('two items', `${label}, while ${agent} held ${otherItem}`);
      this.itemsByAgent.set(agent, id);
      item.agent = agent;
    }

    if (name === 'landed') item.commit = String(data.commit);
    if (to === 'ready' && data.failure !== undefined) item.failures++;
    item.state = to === 'ready' && item.failures >= MAX_FAILURES ? 'parked' : to;
  }
}

/** An event names either several `items` or one `item`. */
function itemIdsOf({ event: { data } }: StoredEvent): string[] {
  return [data.items ?? data.item ?? []].flat() as string[];
}
