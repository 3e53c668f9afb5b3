import type { Kind } from '@wakeline/domain';

/** A command as it crosses the simulated network, from a client to a replica of lifecycle. */
export interface CommandMessage {
  kind: Kind;
  id: string;
  verb: string;
  input: object;
  headers: Record<string, string>;
}
