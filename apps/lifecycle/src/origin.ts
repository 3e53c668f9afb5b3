import { Match, type Msg } from '@nats-io/transport-node';
import { HEADER, Name, validate, type Via } from '@wakeline/domain';
import { VIA_HEADER } from '@wakeline/service';

/** Who sent a command, and what they sent along with it. */
export interface Origin {
  authtype: string;
  authid: string;
  via: Via;
  commandId?: string | undefined;
  correlationId?: string | undefined;
  causationId?: string | undefined;
  traceparent?: string | undefined;
}

export const SWEEPER: Origin = { authtype: 'system', authid: 'sweeper', via: 'nats' };

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

export function viaOf({ headers }: Msg): Via {
  return headers?.get(VIA_HEADER) === 'http' ? 'http' : 'nats';
}

export function originOf(message: Msg): Origin {
  const header = (name: string): string | undefined => message.headers?.get(name, Match.IgnoreCase) || undefined;
  const named = (name: string): string | undefined => {
    const value = header(name);
    return value && validate(Name, value, name);
  };
  return {
    authtype: 'unauthenticated',
    authid: 'unauthenticated',
    via: viaOf(message),
    commandId: named(HEADER.commandId),
    correlationId: named(HEADER.correlationId),
    causationId: named(HEADER.causationId),
    // Trace Context has a receiver ignore a header that it can't read.
    traceparent: TRACEPARENT.exec(header(HEADER.traceparent) ?? '')?.[0],
  };
}
