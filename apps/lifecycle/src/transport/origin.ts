import type { Msg } from '@nats-io/transport-node';
import { HEADER, Name, validate, type Caller, type RequestChannel } from '@wakeline/domain';
import { credentialsOf, headerOf, VIA_HEADER } from '@wakeline/service';
import type { Origin } from '../write/request.js';

/** The transport by which a command reached Wakeline. The gateway marks the commands that came by HTTP. */
export function viaOf(message: Msg): RequestChannel {
  return headerOf(message, VIA_HEADER) === 'http' ? 'http' : 'nats';
}

/** Who sent a command, with the ids from its headers. The command's events record these. */
export function originOf(message: Msg, { authtype, authid, tokenid, role, agent }: Caller): Origin {
  const idInHeader = (name: string): string | undefined => {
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
    commandId: idInHeader(HEADER.commandId),
    correlationId: idInHeader(HEADER.correlationId),
    causationId: idInHeader(HEADER.causationId),
    traceparent: credentialsOf(message).traceparent,
  };
}
