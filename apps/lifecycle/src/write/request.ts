import { RETENTION_CALLER, type Caller, type Command, type Kind, type RequestChannel } from '@wakeline/domain';

/** Who sent a command, and what they sent along with it. */
export interface Origin {
  authtype: string;
  authid: string;
  tokenid?: string | undefined;
  role?: Caller['role'];
  agent?: string | undefined;
  via: RequestChannel;
  commandId?: string | undefined;
  correlationId?: string | undefined;
  causationId?: string | undefined;
  traceparent?: string | undefined;
}

/** The origin of timers, of the expiry of leases, and of the event that ends an erasure. */
export const SWEEPER_ORIGIN: Origin = { authtype: 'system', authid: 'sweeper', via: 'nats' };

/** The origin of the commands that one entity sends to another. Histories show it under the name `courier`. */
export const OUTBOX_ORIGIN: Origin = { ...SWEEPER_ORIGIN, authid: 'courier' };

/** The origin of the deletes of retention rules. */
export const RETENTION_ORIGIN: Origin = { ...SWEEPER_ORIGIN, ...RETENTION_CALLER };

/** One command for the writer: from a caller, from the sweeper, or from another entity's outbox. */
export interface CommandRequest {
  kind: Kind;
  id: string;
  verb: string;
  command: Pick<Command, 'facts' | 'create' | 'isUsuallyNew' | 'decide'>;
  input: unknown;
  origin: Origin;
  /** The values of facts that are known already, and so are not read. */
  facts?: object;
  /** Throws unless the caller may act on an entity of this owner. */
  checkOwner?(owner: string): void;
  /** The command is a step of an erasure, and so may use the reserve of a full store. */
  isErasing?: boolean;
  /** The command is decided for a deleted entity too, where other commands find no entity. */
  includesDeleted?: boolean;
  /** How long the command was held up on its way here. */
  delayMs?: number;
}
