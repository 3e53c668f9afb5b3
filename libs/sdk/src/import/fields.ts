import { WakelineError, type Message } from '@wakeline/domain';

export type Fields = Record<string, unknown>;

export type OldMessage = Omit<Message, 'index' | 'at' | 'by'>;

export function invalid(detail: string): never {
  throw new WakelineError('validation', detail);
}
