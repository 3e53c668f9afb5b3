import { Host, readConfig } from '@wakeline/service';
import { Services } from './services.js';
import { aborted, stopSignal } from './signals.js';

export async function serve(name: string, port: number | undefined): Promise<void> {
  const stopped = aborted(stopSignal());
  const config = readConfig(process.env);
  const host = new Host({ ...config, port: port ?? config.port });
  const services = new Services(host);
  try {
    const url = await Promise.race([services.start([name]), stopped]);
    if (url) host.logger.info({ service: name, url }, 'listening');
    await stopped;
  } finally {
    await services.stop();
  }
}
