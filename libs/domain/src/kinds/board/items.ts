import type { z } from 'zod';
import { canonical, emit, refuse, unchanged, type Context, type Decision, type Refusal } from '../../core/index.js';
import type { AgentRecord } from '../agent/state.js';
import type { BoardChange } from './events.js';
import { DEFAULT_TERMS } from './inputs.js';
import type { Add, Configure, Create, Edit, OneItem, Pop, Release, Remove, Report } from './inputs.js';
import { BOARD_LIMITS, isClosed, isHeld, type BoardRecord, type HeldItem, type ItemRecord } from './state.js';

type Outcome = Decision<BoardChange>;
type Input<S extends z.ZodType> = z.output<S>;

export function create(input: Input<typeof Create>): Outcome {
  return emit({ name: 'created', data: { ...DEFAULT_TERMS, ...input } });
}

export function createAgain({ id, terms }: BoardRecord, input: Input<typeof Create>): Outcome {
  if (canonical({ ...terms, ...input }) === canonical(terms)) return unchanged;
  return refuse('exists', `There already is a board ${id}, with other settings; \`board configure\` changes them`);
}

export function configure({ id, terms, bundles }: BoardRecord, input: Input<typeof Configure>): Outcome {
  const data = { ...terms, ...input };
  if (bundles.length > 0 && (data.base !== terms.base || data.repository !== terms.repository))
    return refuse('bundles_open', `${id} has bundles for its present base and repository; wait until they are done`);
  return canonical(data) === canonical(terms) ? unchanged : emit({ name: 'configured', data });
}

export function add(board: BoardRecord, input: Input<typeof Add>, { facts }: Context<{ inputHash: string }>): Outcome {
  const fingerprint = facts.inputHash.slice(0, 12);
  const known = board.items.find(({ item }) => item === input.item);
  if (known && isClosed(known))
    return refuse(
      'not_tidied',
      `${input.item} is ${known.state}, and can be added again once the bundler has tidied it`,
    );
  if (known)
    return known.fingerprint === fingerprint
      ? unchanged
      : refuse('exists', `${board.id} has another item ${input.item}; \`board edit\` changes it`);
  if (board.items.length >= BOARD_LIMITS.openItems)
    return refuse('board_full', `${board.id} has ${BOARD_LIMITS.openItems} open items, which is the limit`);
  return emit({ name: 'added', data: { ...input, fingerprint } });
}

export function edit(board: BoardRecord, data: Input<typeof Edit>): Outcome {
  const item = openItem(board, data.item);
  if (!item) return noItem(board, data.item);
  const same =
    data.title === undefined && data.body === undefined && (data.unblocker ?? !!item.unblocker) === !!item.unblocker;
  return same ? unchanged : emit({ name: 'edited', data });
}

export function remove(board: BoardRecord, data: Input<typeof Remove>): Outcome {
  const item = openItem(board, data.item);
  if (!item) return noItem(board, data.item);
  if (board.lease && board.bundles.some(({ bundle, waitsFor }) => bundle === item.bundle && waitsFor === 'merge'))
    return refuse('merging', `${data.item} is being merged`);
  return emit({ name: 'removed', data });
}

export function unpark(board: BoardRecord, data: Input<typeof OneItem>): Outcome {
  const item = openItem(board, data.item);
  if (!item) return noItem(board, data.item);
  return item.state === 'parked' ? emit({ name: 'unparked', data }) : unchanged;
}

/** An agent that holds an item gets that one again, so a repeat is harmless however late it comes. */
export function pop(
  board: BoardRecord,
  { agent, item: wanted }: Input<typeof Pop>,
  now: Context<{ taker: AgentRecord | undefined }>,
): Outcome {
  const barred = ifOtherAgent(agent, now);
  if (barred) return barred;
  const held = heldBy(board, agent);
  if (held && wanted && held.item !== wanted)
    return refuse('agent_busy', `${agent} holds ${held.item}; land or release that first`);
  if (held) return unchanged;
  const { taker } = now.facts;
  const unfit =
    taker?.state === 'failed' || taker?.state === 'paused'
      ? taker.state
      : taker?.standingOrder && `ordered to ${taker.standingOrder}`;
  if (unfit) return refuse('agent_unfit', `The agent ${agent} is ${unfit}, and gets no work`);
  const next = wanted ? openItem(board, wanted) : nextItem(board.items);
  if (!next) return wanted ? noItem(board, wanted) : unchanged;
  if (next.state !== 'ready') return refuse('not_ready', `${next.item} is ${next.state}`);
  return emit({ name: 'assigned', data: { item: next.item, agent, branch: branchFor(agent, next) } });
}

/** Of items in the order that they were added. */
export function nextItem<Some extends Pick<ItemRecord, 'state' | 'unblocker'>>(
  items: readonly Some[],
): Some | undefined {
  return (
    items.find(({ state, unblocker }) => state === 'ready' && unblocker) ?? items.find(({ state }) => state === 'ready')
  );
}

export function branchFor(agent: string, { item, reopened }: Pick<ItemRecord, 'item' | 'reopened'>): string {
  return `${agent}/${item}${reopened ? `.${reopened + 1}` : ''}`;
}

export function progress(board: BoardRecord, report: Input<typeof Report>, now: Context): Outcome {
  const { agent, item, commit } = report;
  const barred = ifOtherAgent(agent, now);
  if (barred) return barred;
  const held = reportedItem(board, report);
  if (!held) return notHeld(board, report);
  return held.commit === commit ? unchanged : emit({ name: 'progressed', data: { item, commit } });
}

export function land(board: BoardRecord, report: Input<typeof Report>, now: Context): Outcome {
  const { agent, item, commit } = report;
  const barred = ifOtherAgent(agent, now);
  if (barred) return barred;
  if (reportedItem(board, report)) return emit({ name: 'landed', data: { agent, item, commit } });
  const repeated = board.items.some(
    (known) => known.item === item && known.agent === agent && known.commit === commit && known.state !== 'removed',
  );
  return repeated ? unchanged : notHeld(board, report);
}

/** The item of a report, if the agent still holds it. */
function reportedItem(board: BoardRecord, { agent, item, assignment }: Input<typeof Report>): HeldItem | undefined {
  const held = heldBy(board, agent);
  return held?.item === item && !isOutdated(assignment, held) ? held : undefined;
}

/** Whether a command names an assignment that has ended. The item may have gone to the same agent again since. */
export function isOutdated(assignment: number | undefined, item: ItemRecord): boolean {
  return assignment !== undefined && assignment !== item.assignment;
}

/** With no agent, it takes back a landed item too. */
export function release(
  board: BoardRecord,
  { agent, item: id, assignment, ...rest }: Input<typeof Release>,
  now: Context,
): Outcome {
  const barred = ifOtherAgent(agent, now);
  if (barred) return barred;
  const item = agent ? heldBy(board, agent) : openItem(board, id);
  if (!item && !agent) return noItem(board, id);
  if (item && isOutdated(assignment, item)) return unchanged;
  if (item?.state === 'bundled')
    return refuse('bundled', `${id} is in bundle ${item.bundle}; \`board remove\` takes it out`);
  if (!item || (id && item.item !== id) || item.state === 'ready' || item.state === 'parked') return unchanged;
  return emit({ name: 'returned', data: { item: item.item, trigger: 'report', ...rest } });
}

export function heldBy({ items }: BoardRecord, agent: string): HeldItem | undefined {
  return items.find((item): item is HeldItem => item.agent === agent && isHeld(item));
}

export function openItem({ items }: BoardRecord, id: string | undefined): ItemRecord | undefined {
  return items.find((item) => item.item === id && !isClosed(item));
}

function noItem({ id }: BoardRecord, item: string | undefined): Refusal {
  return refuse('no_item', `${id} has no open item ${item}`, 'not_found');
}

function notHeld(board: BoardRecord, { agent, item: id }: Input<typeof Report>): Refusal {
  const item = openItem(board, id);
  if (item && item === heldBy(board, agent))
    return refuse('not_held', `${agent} has taken ${id} again since, as assignment ${item.assignment}`);
  const now = item ? `${item.state}${item.agent ? `, by ${item.agent}` : ''}` : 'closed';
  return refuse('not_held', `${agent} does not hold ${id}, which is ${now}`);
}

export function ifOtherAgent(agent: string | undefined, now: Context): Refusal | null {
  if (now.role !== 'agent' || now.agent === agent) return null;
  return refuse('not_allowed', `This token acts only as the agent ${now.agent}`, 'forbidden');
}
