import type { BoardChange } from './events.js';

export function narrate({ name, data }: BoardChange): string {
  switch (name) {
    case 'assigned':
      return `gave ${data.item} to ${data.agent}`;
    case 'landed':
      return `had ${data.item} landed by ${data.agent}, at ${data.commit.slice(0, 12)}`;
    case 'returned':
      return `got ${data.item} back${data.failure ? `: ${data.failure.split('\n', 1)[0]}` : ''}`;
    case 'bundled':
      return `bundled ${data.items.join(', ')} as bundle ${data.bundle}`;
    case 'claimed':
      return `is bundled by ${data.worker}`;
    case 'resigned':
      return `lost its bundler${data.trigger === 'lease_expired' ? ', which fell silent' : ''}`;
    case 'raised':
    case 'flagged':
      return `needs a person: ${data.message}`;
    default: {
      const { item, bundle } = data as { item?: string; bundle?: number };
      return item || bundle ? `had ${item ?? `bundle ${bundle}`} ${name}` : `was ${name}`;
    }
  }
}
