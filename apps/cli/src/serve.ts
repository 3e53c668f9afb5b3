import { WakelineError } from '@wakeline/domain';
import { Host, logUntilReady, readConfig } from '@wakeline/service';
import { Services } from './services.js';
import { aborted, stopSignal } from './signals.js';

const NO_ACCESS = `There are no access settings, so anyone who reached this service could do anything. Set one of:
  WAKELINE_ADMIN_TOKEN_SHA256  the hash of a first admin token (docs/access.md shows how to make one)
  WAKELINE_OIDC_ISSUER         with WAKELINE_OIDC_RULES, to accept an issuer's JWTs
  WAKELINE_ACCESS=open         to check no tokens`;

export async function serve(name: string, port: number | undefined): Promise<void> {
  const stopped = aborted(stopSignal());
  const config = readConfig(process.env);
  // A worker serves no command or query, so it checks no caller.
  if (!config.access && name !== 'worker') throw new WakelineError('validation', NO_ACCESS);
  const host = new Host({ ...config, port: port ?? config.port });
  const services = new Services(host);
  try {
    const url = await Promise.race([services.start([name]), stopped]);
    if (url) host.logger.info({ service: name, url }, 'listening');
    if (url) void logUntilReady(name, host);
    if (config.access === 'open') host.logger.warn({ service: name }, 'access is open: anyone is an admin');
    await stopped;
  } finally {
    await services.stop();
  }
}
