import type { BoardReply, RemoteContents, StoredEvent, Violation } from '../history.js';
import { BOARD_ID, isBadItem } from '../cluster/repository.js';
import { checkBundlerLeases } from './check-bundler.js';
import { ItemTracker } from './item-tracker.js';
import { eventsNamed, groupBy, nameOf, reporterFor, type ReportViolation } from './stored-events.js';

const EVENT_NAME_BY_VERB = { add: 'added', pop: 'assigned', land: 'landed', release: 'returned' };

/**
 * The fault suite's check of its board. It compares the replies that the agents got, and what the git remote holds,
 * with the log. It reads the events without the board's own fold.
 */
export function checkBoard(
  replies: readonly BoardReply[],
  log: readonly StoredEvent[],
  remote: RemoteContents,
): Violation[] {
  const violations: Violation[] = [];
  const report = reporterFor(`board ${BOARD_ID}`, violations);
  const events = boardEventsOf(log);

  const tracker = new ItemTracker(report);
  const uncheckedReplies = groupBy(replies, ({ position }) => String(position));
  for (const stored of events) {
    tracker.apply(stored);
    const position = String(stored.position);
    for (const reply of uncheckedReplies.get(position) ?? []) {
      const isConfirmed = matchesEvent(reply, stored) && matchesItems(reply, tracker);
      if (!isConfirmed) report('lost', `${describeReply(reply)}, where the log says otherwise`);
    }
    uncheckedReplies.delete(position);
  }
  for (const reply of [...uncheckedReplies.values()].flat()) {
    report('lost', `${describeReply(reply)}, and nothing is there`);
  }

  checkNoDuplicates(events, report);
  checkBundlerLeases(events, report);
  checkLandedCommitsExist(events, remote, report);
  for (const [agent, item] of tracker.itemsByAgent) report('stuck agent', `${agent} still holds ${item}`);
  checkFinalItems(tracker, remote, report);
  return violations;
}

/** The board's line in the suite's report. */
export function summarizeBoard(replies: readonly BoardReply[], log: readonly StoredEvent[]): string {
  const events = boardEventsOf(log);
  const tracker = new ItemTracker(() => undefined);
  for (const stored of events) tracker.apply(stored);

  const { items } = tracker;
  const countEvents = (name: string): number => eventsNamed(events, name).length;
  const countItems = (...states: string[]): number =>
    [...items.values()].filter(({ state }) => states.includes(state)).length;
  const badItems = [...items.keys()].filter(isBadItem);
  const pops = replies.filter(({ verb }) => verb === 'pop');
  const expiries = eventsNamed(events, 'resigned').filter(({ event }) => event.data.trigger === 'lease_expired');
  return (
    `${items.size} board items, ${badItems.length} of them bad: ` +
    `${countItems('merged', 'tidied')} merged, ${countItems('parked')} parked, ${countItems('ready')} ready. ` +
    `${pops.length} pops, ${countEvents('assigned')} assignments, ` +
    `${countEvents('landed')} landings, ${countEvents('returned')} given back; ` +
    `${countEvents('bundled')} bundles: ${countEvents('merged')} merged, ${countEvents('split')} split, ` +
    `${countEvents('rejected')} rejected, ${countEvents('dissolved')} dissolved; ` +
    `${countEvents('claimed')} bundler's leases, of which ${expiries.length} expired`
  );
}

function boardEventsOf(log: readonly StoredEvent[]): StoredEvent[] {
  return log.filter(({ event }) => event.source === `/boards/${BOARD_ID}`);
}

function describeReply({ verb, agent, item, position }: BoardReply): string {
  return `${agent}'s ${verb} of ${item ?? 'no item'} was acknowledged at ${position}`;
}

/** If the reply names an event, that event must be the one that is stored at the reply's position. */
function matchesEvent({ verb, item, eventId }: BoardReply, stored: StoredEvent): boolean {
  if (eventId === null) return true;
  const { id, data } = stored.event;
  return id === eventId && nameOf(stored) === EVENT_NAME_BY_VERB[verb] && (item === null || data.item === item);
}

/** Whether the items, as of the reply's position, are as the reply says. */
function matchesItems({ verb, agent, item, commit }: BoardReply, { items, itemsByAgent }: ItemTracker): boolean {
  const heldItem = itemsByAgent.get(agent);
  switch (verb) {
    case 'add':
      return items.has(item ?? '');
    case 'pop':
      if (item) return heldItem === item;
      return heldItem === undefined && ![...items.values()].some(({ state }) => state === 'ready');
    case 'land':
      return items.get(item ?? '')?.commit === commit;
    case 'release':
      return heldItem === undefined || (item !== null && heldItem !== item);
  }
}

/** No idempotency key is on two events, and no item was added twice under different keys. */
function checkNoDuplicates(events: StoredEvent[], report: ReportViolation): void {
  const agentEvents = events.filter((stored) => Object.values(EVENT_NAME_BY_VERB).includes(nameOf(stored)));
  const groups = [
    ...groupBy(agentEvents, ({ event }) => `the command ${event.commandid}`),
    ...groupBy(eventsNamed(events, 'added'), ({ event }) => `the item ${String(event.data.item)}`),
  ];
  for (const [label, group] of groups) {
    const positions = group.map(({ position }) => position);
    if (positions.length > 1) report('applied twice', `${label} is at ${positions.join(' and ')}`);
  }
}

function checkLandedCommitsExist(events: StoredEvent[], remote: RemoteContents, report: ReportViolation): void {
  const reachable = new Set(remote.reachable);
  for (const { position, event } of eventsNamed(events, 'landed')) {
    const commit = String(event.data.commit);
    if (!reachable.has(commit)) report('commit lost', `no ref of the remote leads to ${commit}, landed at ${position}`);
  }
}

/** At the end, each good item that landed is on the base exactly once, no bad item is there, and no item is stuck. */
function checkFinalItems({ items }: ItemTracker, remote: RemoteContents, report: ReportViolation): void {
  const baseFiles = new Set(remote.files);
  const baseCommitsByItem = groupBy(remote.subjects, (subject) => subject);

  for (const [id, { state, commit: landedCommit }] of items) {
    const isMerged = state === 'merged' || state === 'tidied';
    const commitCount = baseCommitsByItem.get(id)?.length ?? 0;
    const hasFile = baseFiles.has(id);
    const detail = `${id} is ${state}, and the base has ${commitCount} of its commits ${hasFile ? 'and' : 'but not'} its file`;

    if (isBadItem(id)) {
      if (isMerged || commitCount > 0 || hasFile) report('bad work merged', detail);
      else if (state === 'landed' || state === 'bundled') report('stuck item', `${id} is still ${state}`);
      continue;
    }

    const expectedCommitCount = isMerged ? 1 : 0;
    if (landedCommit && !isMerged) report('good work not merged', detail);
    else if (commitCount !== expectedCommitCount || hasFile !== isMerged) report('not on the base once', detail);
    else if (state === 'merged') report('stuck item', `${id} was never tidied`);
  }
}
