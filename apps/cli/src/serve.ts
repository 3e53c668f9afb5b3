import { WakelineError } from '@wakeline/domain';
import { Host, logUntilReady, readConfig } from '@wakeline/service';
import { ServiceGroup } from './service-group.js';
import { listenForStop, whenAborted } from './signals.js';

/** A worker has no callers, and the proxy has Wakeline check its callers. */
const CLIENT_SERVICES = ['worker', 'proxy'];

const NO_ACCESS_SETTINGS = `There are no access settings, so anyone who reached this service could do anything. Set one of:
  WAKELINE_ADMIN_TOKEN_SHA256  the hash of a first admin token (docs/operations/access.md shows how to make one)
  WAKELINE_OIDC_ISSUER         with WAKELINE_OIDC_RULES, to accept an issuer's JWTs
  WAKELINE_ACCESS=open         to check no tokens`;

/** `wakeline serve`: runs one of Wakeline's services until a signal stops the process. */
export async function serve(service: string, port: number | undefined): Promise<void> {
  const stopped = whenAborted(listenForStop());
  const config = readConfig(process.env);
  if (!config.access && !CLIENT_SERVICES.includes(service)) throw new WakelineError('validation', NO_ACCESS_SETTINGS);

  const host = new Host({ ...config, port: port ?? config.port });
  const services = new ServiceGroup(host);
  try {
    const url = await Promise.race([services.start([service]), stopped]);
    if (url) {
      host.logger.info({ service, url }, 'listening');
      void logUntilReady(service, host);
    }
    if (config.access === 'open') host.logger.warn({ service }, 'access is open: anyone is an admin');
    await stopped;
  } finally {
    await services.stop();
  }
}
