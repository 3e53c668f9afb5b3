import type { z } from 'zod';
import { cutText, emit, refuse, unchanged, type Context, type Decision } from '../../core/index.js';
import type { SettingsSummary } from '../settings/kind.js';
import { tokensLeft, type Budgeted } from './budget.js';
import type { ConversationChange, StoredCall } from './events.js';
import type { Decide, Finish, Result } from './inputs.js';
import { permissionsIn, type ConversationRecord, type ReplyingConversation } from './state.js';
import type { OpenCall } from './summary.js';
import type { Permission } from './tools.js';

const PREVIEW_CHARS = 1024;
const AUTOMATIC = { read: 'autoRead', write: 'autoWrite', execute: 'autoExecute' } as const;
const CUT_CALL =
  'This call was cut off, because your reply reached its limit of tokens, and it did not run. ' +
  'The same call would be cut off again: make shorter calls, or tell the user';

type Outcome = Decision<ConversationChange>;
type Wanted = NonNullable<z.output<typeof Finish>['calls']>;

function lacking(permission: Permission): string {
  return `This conversation lacks the permission ${permission}`;
}

/** Says of each call that a model has made whether it runs, waits for a person, or is denied. */
export function judge(conversation: ReplyingConversation, calls: Wanted, settings: SettingsSummary): StoredCall[] {
  const { permissions, messageCount, queue, senders } = conversation;
  const { turn } = queue[0];
  return calls.map(({ cut, ...wanted }, at) => {
    const { permission, tool } = wanted;
    const call = { call: `call_${messageCount}_${at}`, ...wanted };
    if (cut) return { ...call, state: 'denied', why: CUT_CALL };
    if (!permission) return { ...call, state: 'denied', why: `There is no tool ${tool}` };
    if (!permissions.includes(permission)) return { ...call, state: 'denied', why: lacking(permission) };
    if (!permissionsIn(conversation, turn).includes(permission)) {
      const sender = senders.find((known) => known.turn === turn)?.conversation;
      const why = `This turn answers ${sender}, which lacks the permission ${permission}, and can't borrow it`;
      return { ...call, state: 'denied', why };
    }
    if (permission === 'message' || settings[AUTOMATIC[permission]]) return { ...call, state: 'allowed' };
    const { input } = wanted;
    const rest = input.length > PREVIEW_CHARS ? `… (${input.length} characters in all)` : '';
    return { ...call, state: 'asked', preview: cutText(input, 0, PREVIEW_CHARS) + rest };
  });
}

export function decide(approved: boolean, conversation: ConversationRecord, input: z.output<typeof Decide>): Outcome {
  const { id, calls, queue } = conversation;
  const named = calls.filter(({ call }) => input.call?.includes(call) ?? true);
  const asked = named.filter(({ state }) => state === 'asked').map(({ call }) => call);
  const unknown = input.call?.find((call) => !named.some((known) => known.call === call));
  if (asked.length > 0 && !unknown)
    return emit({ name: 'decided', data: { calls: asked, approved, note: input.note } }, queue[0]);
  const repeated = input.call && !unknown && named.every(({ state }) => (state === 'allowed') === approved);
  return repeated
    ? unchanged
    : refuse('not_asked', `${id} has no call ${unknown ? `${unknown} ` : ''}that waits for approval`);
}

/** With no tokens left the turn would fail before the call ran, so the call goes on waiting. */
export function approve(
  conversation: ConversationRecord,
  input: z.output<typeof Decide>,
  { facts }: Context<Budgeted>,
): Outcome {
  const decision = decide(true, conversation, input);
  const budget = tokensLeft(conversation, facts);
  return decision.outcome === 'emit' && budget && budget.left <= 0 ? budget.refusal : decision;
}

/** Calls run in order, and each result is in the log before the next begins. */
export function result(conversation: ReplyingConversation, input: Omit<z.output<typeof Result>, 'lease'>): Outcome {
  const { calls, queue, messageCount: index, lease } = conversation;
  const [first] = calls;
  if (!first || !calls.some(({ call }) => call === input.call)) return unchanged;
  if (first.call !== input.call) return refuse('out_of_order', `The result of ${first.call} comes first`);
  return emit({ name: 'returned', data: { turn: queue[0].turn, index, tool: first.tool, ...input } }, lease);
}

export function callsAfter(
  { calls }: ConversationRecord,
  { name, data }: ConversationChange,
  messageKey: string,
): OpenCall[] {
  const deny = (call: OpenCall, why: string): OpenCall => ({ ...call, state: 'denied', why });
  switch (name) {
    case 'called':
      return data.calls.map(({ input: _, metadata: __, ...call }) => call);
    case 'decided': {
      const why = `A person rejected this call${data.note ? `: ${data.note}` : ''}`;
      return calls.map((call) =>
        !data.calls.includes(call.call) ? call : data.approved ? { ...call, state: 'allowed' } : deny(call, why),
      );
    }
    case 'equipped':
      return calls.map((call) =>
        !call.permission || data.permissions.includes(call.permission) ? call : deny(call, lacking(call.permission)),
      );
    case 'requeued':
      return calls.map((call, at) => (at === 0 ? { ...call, doubted: true } : call));
    case 'told':
      return calls.map((call) => (call.call === data.call ? { ...call, letter: messageKey } : call));
    case 'returned':
      return calls.slice(1);
    default:
      return calls;
  }
}
