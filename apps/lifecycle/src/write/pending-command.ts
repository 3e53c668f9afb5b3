import { context as tracing, type Context as TraceContext } from '@opentelemetry/api';
import { canonicalJson, isDeleted } from '@wakeline/domain';
import type { CommandResult, Decision } from '@wakeline/domain';
import { sha256, type Entity } from '@wakeline/log';
import type { CommandRequest } from './request.js';

/** No append begins later than this after its command was sent, since by then the caller may have given up. */
export const COMMAND_TIMEOUT_MS = 6000;

/** A decision, with all that it was made from. */
export interface Decided<D = Decision> {
  decision: D;
  state: unknown;
  facts: object;
  nowMs: number;
}

/**
 * One command inside the writer, from its arrival to its result. It remembers the command's deadline and its earlier
 * appends.
 */
export class PendingCommand {
  /**
   * It is set once the command's events are in the log. That may be before the command's own turn, in an earlier
   * command's batch.
   */
  result: CommandResult | undefined;
  /** How many of its appends were lost to a conflict, or had no answer. */
  failedAppends = 0;
  /** The decision behind its last append. That append may have been stored, even if it had no answer. */
  lastAppended: Decided | undefined;
  /** A command with no id gets one too, by which its events are recognised after an append that had no answer. */
  readonly commandid: string;
  readonly authid: string;
  readonly trace: TraceContext = tracing.active();
  private readonly deadlineMs: number;
  /** The entity's position at the last append that had no answer. */
  private unclearAt: number | undefined;

  constructor(
    readonly request: CommandRequest,
    /** The facts that are read once, while the command waits for its turn. */
    readonly earlyFacts?: Promise<object>,
  ) {
    this.commandid = request.origin.commandId ?? crypto.randomUUID();
    this.authid = request.origin.authid;
    this.deadlineMs = performance.now() + COMMAND_TIMEOUT_MS - (request.delayMs ?? 0);
  }

  get isLate(): boolean {
    return performance.now() >= this.deadlineMs;
  }

  /** The events record this hash, so that an idempotency key that is used again for a different command is noticed. */
  get commandhash(): string {
    return sha256(canonicalJson([this.request.verb, this.request.input]));
  }

  /** Notes that an append got no answer, so that its events may or may not be in the log. */
  markUnclear(expectedPosition: number): void {
    this.unclearAt = expectedPosition;
  }

  /** An append that had no answer can still succeed, for as long as the entity is at the position that it expects. */
  mayYetBeStored(entity: Entity | undefined): boolean {
    return this.unclearAt === (entity?.head.position ?? 0);
  }

  /**
   * Whether the command has an entity to decide on, or may create one. It throws if the entity is another owner's. A
   * deleted entity is found only by its erasure, and by a creating command, which must refuse to use its id again.
   */
  findsEntity(state: unknown): boolean {
    const { request } = this;
    const { kind, command } = request;
    const canCreate = command.create !== undefined;
    if (state === undefined) return canCreate;
    if (isDeleted(kind, state)) return canCreate || request.includesDeleted === true;
    if (kind.ownerOf) request.checkOwner?.(kind.ownerOf(state));
    return true;
  }

  decide(state: unknown, facts: object): Decided {
    const { id, input, command, origin } = this.request;
    const nowMs = Date.now();
    const context = {
      id,
      nowMs,
      via: origin.via,
      caller: origin.authid,
      role: origin.role,
      agent: origin.agent,
      facts,
    };
    const isNew = state === undefined;
    const decision = isNew && command.create ? command.create(input, context) : command.decide(state, input, context);
    return { decision, state, facts, nowMs };
  }
}
