import type { Stored } from './history.js';
import { nameOf, type Fault } from './stored.js';

const HELD = ['assigned', 'working'];
/** For each event, the states that it may find its items in, and the one that it leaves them in. */
const MOVES: Record<string, [from: string[], to: string]> = {
  added: [['unknown'], 'ready'],
  assigned: [['ready'], 'assigned'],
  progressed: [HELD, 'working'],
  landed: [HELD, 'landed'],
  returned: [[...HELD, 'landed'], 'ready'],
  bundled: [['landed'], 'bundled'],
  merged: [['bundled'], 'merged'],
  split: [['bundled'], 'landed'],
  dissolved: [['bundled'], 'landed'],
  rejected: [['bundled'], 'ready'],
  tidied: [['merged'], 'tidied'],
};
const CLOSINGS = ['merged', 'split', 'dissolved', 'rejected'];
const MAX_FAILURES = 3;

interface Item {
  state: string;
  failures: number;
  agent?: string;
  /** The last that was landed. */
  commit?: string;
}

/** Follows a board's items through its events without the fold, and tells of each move that is not allowed. */
export class Items {
  readonly all = new Map<string, Item>();
  /** The item of each agent that holds one. */
  readonly held = new Map<string, string>();
  private readonly openBundles = new Map<unknown, string[]>();

  constructor(private readonly fault: Fault) {}

  apply(stored: Stored): void {
    const [name, { data }] = [nameOf(stored), stored.event];
    const [move, closes] = [MOVES[name], CLOSINGS.includes(name)];
    if (!move) return;
    const ids = closes ? this.openBundles.get(data.bundle) : ([data.items ?? data.item ?? []].flat() as string[]);
    if (!ids) return this.fault('illegal state', `${name}, at ${stored.position}, is of no open bundle`);
    if (name === 'bundled') this.openBundles.set(data.bundle, ids);
    if (closes) this.openBundles.delete(data.bundle);
    for (const id of ids) this.move(id, stored, ...move);
  }

  private move(id: string, stored: Stored, from: string[], to: string): void {
    const [name, { data }] = [nameOf(stored), stored.event];
    const [item, agent] = [this.all.get(id) ?? { state: 'unknown', failures: 0 }, String(data.agent)];
    const [what, holder] = [`${id} was ${name} at ${stored.position}`, HELD.includes(item.state) && item.agent];
    this.all.set(id, item);
    if (holder && (name === 'assigned' || (name === 'landed' && agent !== holder)))
      this.fault('two agents', `${what}, for ${agent}, while ${holder} held it`);
    else if (!from.includes(item.state)) this.fault('illegal state', `${what}, while it was ${item.state}`);
    if (holder && to !== 'working') this.held.delete(holder);
    if (name === 'assigned') {
      if (this.held.has(agent)) this.fault('two items', `${what}, while ${agent} held ${this.held.get(agent)}`);
      this.held.set(agent, id);
      item.agent = agent;
    }
    if (name === 'landed') item.commit = String(data.commit);
    if (to === 'ready' && data.failure !== undefined) item.failures++;
    item.state = to === 'ready' && item.failures >= MAX_FAILURES ? 'parked' : to;
  }
}
