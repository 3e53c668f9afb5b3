import type { Msg } from '@nats-io/transport-node';
import { HEADER, Name, validate, type Caller, type Via } from '@wakeline/domain';
import { credentialsOf, headerOf, VIA_HEADER } from '@wakeline/service';
import type { Origin } from '../write/request.js';

export function viaOf(message: Msg): Via {
  return headerOf(message, VIA_HEADER) === 'http' ? 'http' : 'nats';
}

export function originOf(message: Msg, { authtype, authid, tokenid, role, agent }: Caller): Origin {
  const named = (name: string): string | undefined => {
    const value = headerOf(message, name);
    return value && validate(Name, value, name);
  };
  return {
    authtype,
    authid,
    tokenid,
    role,
    agent,
    via: viaOf(message),
    commandId: named(HEADER.commandId),
    correlationId: named(HEADER.correlationId),
    causationId: named(HEADER.causationId),
    traceparent: credentialsOf(message).traceparent,
  };
}
