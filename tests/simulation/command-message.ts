import type { Kind } from '@wakeline/domain';

export interface CommandMessage {
  kind: Kind;
  id: string;
  verb: string;
  input: object;
  headers: Record<string, string>;
}
