import type { BoardChange } from './events.js';

const SHORT_HASH_CHARS = 12;

/** Describes an event for people, as words that follow the board's name: "gave 47 to ann". */
export function narrate({ name, data }: BoardChange): string {
  switch (name) {
    case 'assigned':
      return `gave ${data.item} to ${data.agent}`;
    case 'landed':
      return `had ${data.item} landed by ${data.agent}, at ${data.commit.slice(0, SHORT_HASH_CHARS)}`;
    case 'returned': {
      if (!data.failure) return `got ${data.item} back`;
      const [firstLine] = data.failure.split('\n', 1);
      return `got ${data.item} back: ${firstLine}`;
    }
    case 'bundled':
      return `bundled ${data.items.join(', ')} as bundle ${data.bundle}`;
    case 'claimed':
      return `is bundled by ${data.worker}`;
    case 'resigned':
      return data.trigger === 'lease_expired' ? 'lost its bundler, which fell silent' : 'lost its bundler';
    case 'raised':
    case 'flagged':
      return `needs a person: ${data.message}`;
    default: {
      const { item, bundle } = data as { item?: string; bundle?: number };
      if (item) return `had ${item} ${name}`;
      if (bundle) return `had bundle ${bundle} ${name}`;
      return `was ${name}`;
    }
  }
}
