import type { ConversationChange } from './events.js';

const BECAUSE: Record<string, string> = {
  report: 'its worker gave it back',
  lease_expired: 'its worker fell silent',
  restored: 'a restore voided its lease',
};

export function narrate({ name, data }: ConversationChange): string {
  switch (name) {
    case 'created':
      return `was ${data.origin ? 'imported' : 'created'} for ${data.owner}`;
    case 'imported':
      return `got ${data.messages.length} more imported messages`;
    case 'sent':
      return `was sent message ${data.index}${data.interrupts ? `, which aborted turn ${data.interrupts.turn}` : ''}`;
    case 'retried':
      return `was asked to retry turn ${data.turn}`;
    case 'claimed':
      return `had turn ${data.turn} taken by the worker ${data.worker}`;
    case 'requeued':
      return `has turn ${data.turn} waiting again, because ${BECAUSE[data.trigger] ?? data.trigger}`;
    case 'ended':
      return `had turn ${data.turn} end as ${data.outcome}${data.error ? `: ${data.error.message}` : ''}`;
    case 'archived':
      return data.archived ? 'was archived' : 'was taken out of the archive';
    default:
      return `was ${name}`;
  }
}
