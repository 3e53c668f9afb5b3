import type { CloudEvent } from '../../core/index.js';
import type { ConversationChange, ConversationData } from './events.js';
import type { OpenCall } from './summary.js';
import type { Permission } from './tools.js';

/** The part of a conversation's fold that tracks the open tool calls: those of the current turn that have no result. */
export function foldToolCalls(calls: OpenCall[], { name, data }: ConversationChange, event: CloudEvent): OpenCall[] {
  switch (name) {
    case 'called':
      // A call's input and metadata can be large, so they stay in the event.
      return data.calls.map(({ input, metadata, ...call }) => call);
    case 'decided':
      return calls.map((call) => callAfterReview(call, data));
    case 'equipped':
      return calls.map((call) => denyIfPermissionLost(call, data.permissions));
    case 'requeued':
      // Calls run in order, so the worker that lost the turn can have begun only the first call.
      return calls.map((call, index) => (index === 0 ? { ...call, doubted: true } : call));
    case 'told':
      // The call keeps the key of the agent message that it sent, so that it never sends a second message.
      return calls.map((call) => (call.call === data.call ? { ...call, letter: String(event.revision) } : call));
    case 'returned':
      return calls.slice(1);
    default:
      return calls;
  }
}

function callAfterReview(call: OpenCall, review: ConversationData<'decided'>): OpenCall {
  if (!review.calls.includes(call.call)) return call;
  if (review.approved) return { ...call, state: 'allowed' };
  const note = review.note ? `: ${review.note}` : '';
  return { ...call, state: 'denied', why: `A person rejected this call${note}` };
}

function denyIfPermissionLost(call: OpenCall, permissions: Permission[]): OpenCall {
  if (!call.permission || permissions.includes(call.permission)) return call;
  return { ...call, state: 'denied', why: missingPermissionMessage(call.permission) };
}

/** What the model is told about a call that needs a permission which the conversation lacks. */
export function missingPermissionMessage(permission: Permission): string {
  return `This conversation lacks the permission ${permission}`;
}
