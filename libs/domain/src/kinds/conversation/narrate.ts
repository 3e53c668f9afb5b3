import type { ConversationChange, ConversationData, StoredToolCall } from './events.js';

const REQUEUE_REASON_BY_TRIGGER: Record<string, string> = {
  report: 'its worker gave it back',
  lease_expired: 'its worker fell silent',
  restored: 'a restore voided its lease',
};

/** Describes an event for people, as words that follow the conversation's name: "was asked to retry turn 4". */
export function narrate({ name, data }: ConversationChange): string {
  switch (name) {
    case 'created':
      return `was ${data.origin ? 'imported' : 'created'} for ${data.owner}`;
    case 'imported':
      return `got ${data.messages.length} more imported messages`;
    case 'sent':
      return narrateSent(data);
    case 'retried':
      return `was asked to retry turn ${data.turn}`;
    case 'claimed':
      return `had turn ${data.turn} taken by the worker ${data.worker}`;
    case 'called':
      return `had its model call ${data.calls.map(describeToolCall).join(', ')}`;
    case 'discovered':
      return `had its agent find ${Object.values(data.mcpTools).flat().length} MCP tools`;
    case 'decided': {
      const note = data.note ? `: ${data.note}` : '';
      return `had ${data.calls.join(', ')} ${data.approved ? 'approved' : 'rejected'}${note}`;
    }
    case 'returned':
      return `had its call of ${data.tool} ${data.failed ? 'fail' : 'return'}`;
    case 'told': {
      const capability = data.capability ? `, for its capability ${data.capability}` : '';
      return `sent a message to ${data.to}${capability}`;
    }
    case 'delivered':
      return `had its message delivered to ${data.to}`;
    case 'refused':
      return `had its message to ${data.to} refused: ${data.message}`;
    case 'requeued':
      return `has turn ${data.turn} waiting again, because ${REQUEUE_REASON_BY_TRIGGER[data.trigger] ?? data.trigger}`;
    case 'ended': {
      const error = data.error ? `: ${data.error.message}` : '';
      return `had turn ${data.turn} end as ${data.outcome}${error}`;
    }
    case 'archived':
      return data.archived ? 'was archived' : 'was taken out of the archive';
    default:
      return `was ${name}`;
  }
}

function narrateSent({ index, from, interrupts }: ConversationData<'sent'>): string {
  if (from?.answers) return `got message ${index}, an answer from ${from.conversation}`;
  if (from) return `got message ${index}, from ${from.conversation}`;
  if (interrupts) return `was sent message ${index}, which aborted turn ${interrupts.turn}`;
  return `was sent message ${index}`;
}

function describeToolCall({ tool, state }: StoredToolCall): string {
  return `${tool} (${state === 'asked' ? 'needs approval' : state})`;
}
