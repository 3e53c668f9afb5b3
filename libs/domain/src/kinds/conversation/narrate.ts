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
      if (data.from)
        return `got message ${data.index}, ${data.from.answers ? 'an answer ' : ''}from ${data.from.conversation}`;
      return `was sent message ${data.index}${data.interrupts ? `, which aborted turn ${data.interrupts.turn}` : ''}`;
    case 'retried':
      return `was asked to retry turn ${data.turn}`;
    case 'claimed':
      return `had turn ${data.turn} taken by the worker ${data.worker}`;
    case 'called':
      return `had its model call ${data.calls.map(({ tool, state }) => `${tool} (${state === 'asked' ? 'needs approval' : state})`).join(', ')}`;
    case 'discovered':
      return `had its agent find ${Object.values(data.mcpTools).flat().length} MCP tools`;
    case 'decided':
      return `had ${data.calls.join(', ')} ${data.approved ? 'approved' : 'rejected'}${data.note ? `: ${data.note}` : ''}`;
    case 'returned':
      return `had its call of ${data.tool} ${data.failed ? 'fail' : 'return'}`;
    case 'told':
      return `sent a message to ${data.to}${data.capability ? `, for its capability ${data.capability}` : ''}`;
    case 'delivered':
      return `had its message delivered to ${data.to}`;
    case 'refused':
      return `had its message to ${data.to} refused: ${data.message}`;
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
