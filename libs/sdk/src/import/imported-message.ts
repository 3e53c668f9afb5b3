import type { Message } from '@wakeline/domain';

/**
 * A message from an imported file, as the `import` command takes it. Wakeline adds the omitted fields when it stores
 * the message.
 */
export type ImportedMessage = Omit<Message, 'index' | 'at' | 'by'>;
