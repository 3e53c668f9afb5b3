import type { OnModuleDestroy } from '@nestjs/common';
import { DEFAULT_NATS_URL, holdersOf, messageOf, PROXY_PATH_PREFIX } from '@wakeline/domain';
import { Client, sleep } from '@wakeline/sdk';
import { Host, type ServiceDefinition } from '@wakeline/service';
import { ModelProxy, OUTAGE_TIMEOUT_MS } from './proxy.js';
import { Upstreams } from './upstreams.js';

const FIRST_CONTACT_POLL_MS = 500;

/** What `wakeline dev` gives the proxy in place of the environment's settings. */
export interface ProxyOptions {
  token?: string;
  env?: Record<string, string | undefined>;
  secretsDir?: string;
  graceMs?: number;
}

/**
 * Defines the service that `wakeline serve proxy` and `wakeline dev` run. Like a worker, the proxy is a client of the
 * other services, with a worker's token and the providers' keys. It can't read the log.
 */
export function proxy(options: ProxyOptions = {}): ServiceDefinition {
  const useFactory = (host: Host): OnModuleDestroy => startProxy(host, options);
  return { name: 'proxy', isClientOnly: true, providers: [{ provide: ModelProxy, inject: [Host], useFactory }] };
}

function startProxy(host: Host, options: ProxyOptions): OnModuleDestroy {
  const { config } = host;
  const { token, env = process.env, secretsDir = config.worker.secretsDir, graceMs = config.proxy.graceMs } = options;
  const url = config.natsUrl ?? (process.env.WAKELINE_URL?.trim() || DEFAULT_NATS_URL);
  const client = new Client({ url, nats: config.natsAccess, token, retryMs: OUTAGE_TIMEOUT_MS });
  const upstreams = new Upstreams(env, secretsDir);
  const modelProxy = new ModelProxy(host, client, upstreams);
  host.mounts.set(PROXY_PATH_PREFIX, modelProxy.listener);
  void reportUntilReady(host, client);

  // In `dev` the gateway closes the shared port first, and waits for open requests. So the grace begins with the drain.
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= sleep(config.drainMs).then(() => modelProxy.stop(graceMs));
    return stopped;
  };
  host.draining.signal.addEventListener('abort', () => void stop());
  return {
    async onModuleDestroy() {
      await stop();
      upstreams.close();
      await client.close();
    },
  };
}

/**
 * The proxy is ready once Wakeline has accepted its token. In a later outage it stays ready, and tells its callers why.
 */
async function reportUntilReady({ readinessChecks, draining }: Host, client: Client): Promise<void> {
  let problem: string | undefined = 'it has not reached Wakeline yet';
  readinessChecks.set('proxy', () => problem);
  while (problem !== undefined && !draining.signal.aborted) {
    problem = await client
      .identity({ retryMs: 0, signal: draining.signal })
      .then(
        ({ role }) =>
          holdersOf('worker').includes(role) ? undefined : `its token has the role ${role}, and needs worker`,
        messageOf,
      );
    if (problem !== undefined) await sleep(FIRST_CONTACT_POLL_MS, draining.signal);
  }
}
