import {
  CALLER_TOKEN_ENDED,
  holdersOf,
  isError,
  KEY_PREFIX,
  quote,
  tokenIdOf,
  WakelineError,
  type Principal,
} from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';

/** Lifecycle checks a lease and a token again for each call, so this delays no revocation. */
const REMEMBER_MS = 15_000;
const HOW_TO_GET_A_KEY = 'use `wakeline exec --proxy`, or a token from `wakeline token create` as the API key';

/** Who has sent a request to the proxy. */
export interface Caller {
  principal: Principal;
  owner: string;
  agent: string | undefined;
  /** The hash of its key or token. */
  id: string;
}

/** Finds out whose key or token a request has. It asks Wakeline, so the proxy needs no access settings of its own. */
export class Callers {
  private readonly known = new LRUCache<string, Promise<Caller & { expiresMs: number }>>({
    max: 100_000,
    ttl: REMEMBER_MS,
  });

  constructor(private readonly client: Client) {}

  async identify(secret: string | undefined): Promise<Caller> {
    if (!secret) throw new WakelineError('unauthenticated', `The request has no key; ${HOW_TO_GET_A_KEY}`);
    const id = sha256(secret);
    const lookup = this.known.get(id) ?? this.lookUp(secret, id);
    const caller = await lookup;
    if (caller.expiresMs <= Date.now()) throw new WakelineError('unauthenticated', 'The token has expired');
    return caller;
  }

  private lookUp(secret: string, id: string): Promise<Caller & { expiresMs: number }> {
    const lookup = secret.startsWith(KEY_PREFIX) ? this.lookUpKey(id) : this.lookUpToken(secret, id);
    this.known.set(id, lookup);
    lookup.catch(() => this.known.delete(id));
    return lookup;
  }

  private async lookUpKey(id: string): Promise<Caller & { expiresMs: number }> {
    const { owner, agent } = await this.client.keys.get(id, {}, { stale: true }).catch((error: unknown) => {
      throw isError(error, 'not_found') ? unknownKeyError() : asFaultOfProxy(error);
    });
    return { principal: { key: id }, owner, agent, id, expiresMs: Infinity };
  }

  private async lookUpToken(secret: string, id: string): Promise<Caller & { expiresMs: number }> {
    const { name: owner, role, agent, expiresAt } = await this.client.identity({ token: secret, stale: true });
    const token = tokenIdOf(secret);
    // With open access Wakeline takes any text for an admin's token. Here that would let an agent slip out of its caps.
    if (token === undefined && owner === 'unauthenticated') throw unknownKeyError();
    if (!holdersOf('agent').includes(role)) {
      throw new WakelineError('forbidden', `${quote(owner)} has the role ${role}, which may not call a model`);
    }
    return {
      principal: { owner, agent, token },
      owner,
      agent,
      id,
      expiresMs: expiresAt ? Date.parse(expiresAt) : Infinity,
    };
  }
}

function unknownKeyError(): WakelineError {
  return new WakelineError('unauthenticated', `The key is not one of Wakeline's; ${HOW_TO_GET_A_KEY}`);
}

/** A refusal of the proxy's own token must not look like a refusal of its caller's. */
export function asFaultOfProxy(error: unknown): unknown {
  if (!(error instanceof WakelineError) || error.reason === CALLER_TOKEN_ENDED) return error;
  if (error.code !== 'unauthenticated' && error.reason !== 'not_allowed') return error;
  return new WakelineError('unavailable', `Wakeline refuses the proxy's own token: ${error.message}`);
}
