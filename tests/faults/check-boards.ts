import { checkBundler } from './check-bundler.js';
import { Items } from './check-items.js';
import type { BoardReply, Remote, Stored, Violation } from './history.js';
import { BOARD_ID, isBad } from './cluster/repository.js';
import { grouped, named, nameOf, type Fault } from './stored.js';

const EVENT_OF = { add: 'added', pop: 'assigned', land: 'landed', release: 'returned' };

/** Compares what clients were told, and what the remote holds, with the log. It reads events without the fold. */
export function checkBoard(replies: readonly BoardReply[], log: readonly Stored[], remote: Remote): Violation[] {
  const violations: Violation[] = [];
  const fault: Fault = (rule, detail) => void violations.push({ rule, detail: `board ${BOARD_ID}: ${detail}` });
  const [stored, items] = [ofBoard(log), new Items(fault)];
  const unmet = grouped(replies, ({ position }) => String(position));
  for (const each of stored) {
    items.apply(each);
    for (const reply of unmet.get(String(each.position)) ?? []) checkReply(reply, each, items, fault);
    unmet.delete(String(each.position));
  }
  for (const reply of [...unmet.values()].flat()) fault('lost', `${told(reply)}, and nothing is there`);
  checkOnce(stored, fault);
  checkBundler(stored, fault);
  checkEnd(stored, items, remote, fault);
  return violations;
}

function ofBoard(log: readonly Stored[]): Stored[] {
  return log.filter(({ event }) => event.source === `/boards/${BOARD_ID}`);
}

function told({ verb, agent, item, position }: BoardReply): string {
  return `${agent}'s ${verb} of ${item ?? 'no item'} was acknowledged at ${position}`;
}

/** `stored` is the event at the reply's position, and `items` are as it left them. */
function checkReply(reply: BoardReply, stored: Stored, { all, held }: Items, fault: Fault): void {
  const { verb, agent, item, commit, eventId } = reply;
  const { id, data } = stored.event;
  const made = id === eventId && nameOf(stored) === EVENT_OF[verb] && data.item === (item ?? data.item);
  const holds = {
    add: (): boolean => all.has(item ?? ''),
    pop: (): boolean =>
      item ? held.get(agent) === item : !held.has(agent) && ![...all.values()].some(({ state }) => state === 'ready'),
    land: (): boolean => all.get(item ?? '')?.commit === commit,
    release: (): boolean => !held.has(agent) || (item !== null && held.get(agent) !== item),
  }[verb];
  if ((eventId !== null && !made) || !holds()) fault('lost', `${told(reply)}, where the log says otherwise`);
}

/** No key is on two events, and no item was added twice under any key. */
function checkOnce(stored: Stored[], fault: Fault): void {
  const sent = stored.filter((each) => Object.values(EVENT_OF).includes(nameOf(each)));
  const groups = [
    ...grouped(sent, ({ event }) => `the command ${event.commandid}`),
    ...grouped(named(stored, 'added'), ({ event }) => `the item ${String(event.data.item)}`),
  ];
  for (const [what, same] of groups)
    if (same.length > 1) fault('applied twice', `${what} is at ${same.map(({ position }) => position).join(' and ')}`);
}

function checkEnd(stored: Stored[], { all, held }: Items, remote: Remote, fault: Fault): void {
  const [reachable, files] = [new Set(remote.reachable), new Set(remote.files)];
  const onBase = grouped(remote.subjects, (subject) => subject);
  for (const { position, event } of named(stored, 'landed'))
    if (!reachable.has(String(event.data.commit)))
      fault('commit lost', `no ref of the remote leads to ${String(event.data.commit)}, landed at ${position}`);
  for (const [agent, item] of held) fault('stuck agent', `${agent} still holds ${item}`);
  for (const [id, { state, commit }] of all) {
    const [merged, times] = [state === 'merged' || state === 'tidied', onBase.get(id)?.length ?? 0];
    const found = `${id} is ${state}, and the base has ${times} of its commits ${files.has(id) ? 'and' : 'but not'} its file`;
    if (isBad(id)) {
      if (merged || times > 0 || files.has(id)) fault('bad work merged', found);
      else if (state === 'landed' || state === 'bundled') fault('stuck item', `${id} is still ${state}`);
    } else if (commit && !merged) fault('good work not merged', found);
    else if (times !== Number(merged) || files.has(id) !== merged) fault('not on the base once', found);
    else if (state === 'merged') fault('stuck item', `${id} was never tidied`);
  }
}

/** How the board went, for the report. */
export function boardTotals(replies: readonly BoardReply[], log: readonly Stored[]): string {
  const [stored, items] = [ofBoard(log), new Items(() => undefined)];
  for (const each of stored) items.apply(each);
  const count = (name: string): number => named(stored, name).length;
  const inState = (...states: string[]): number =>
    [...items.all.values()].filter(({ state }) => states.includes(state)).length;
  const expired = named(stored, 'resigned').filter(({ event }) => event.data.trigger === 'lease_expired').length;
  return (
    `${items.all.size} board items, ${[...items.all.keys()].filter(isBad).length} of them bad: ` +
    `${inState('merged', 'tidied')} merged, ${inState('parked')} parked, ${inState('ready')} ready. ` +
    `${replies.filter(({ verb }) => verb === 'pop').length} pops, ${count('assigned')} assignments, ` +
    `${count('landed')} landings, ${count('returned')} given back; ${count('bundled')} bundles: ${count('merged')} merged, ` +
    `${count('split')} split, ${count('rejected')} rejected, ${count('dissolved')} dissolved; ` +
    `${count('claimed')} bundler's leases, of which ${expired} expired`
  );
}
