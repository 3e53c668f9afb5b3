import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';

const FLUSH_MS = 3000;

/** Left to itself, the SDK would send to a collector on localhost whether or not anyone asked. */
export function tracesWanted(env: NodeJS.ProcessEnv): boolean {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  if (read('SDK_DISABLED') === 'true' || read('TRACES_EXPORTER') === 'none') return false;
  return ['TRACES_EXPORTER', 'EXPORTER_OTLP_ENDPOINT', 'EXPORTER_OTLP_TRACES_ENDPOINT'].some(read);
}

/** Runs a long-lived command with tracing, if the `OTEL_*` variables ask for it, and sends the last spans afterwards. */
export async function withTelemetry<T>(serviceName: string, work: () => Promise<T>): Promise<T> {
  if (!tracesWanted(process.env)) return work();
  const { NodeSDK, resources } = await import('@opentelemetry/sdk-node');
  const { version } = createRequire(import.meta.url)('../package.json') as { version: string };
  const ours = resources.resourceFromAttributes({ 'service.name': serviceName, 'service.version': version });
  const sdk = new NodeSDK({
    resource: resources.defaultResource().merge(ours),
    // None that calls a cloud's metadata address, and not the process's, since a command line may hold a token.
    resourceDetectors: [resources.hostDetector, resources.serviceInstanceIdDetector, resources.envDetector],
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();
  try {
    return await work();
  } finally {
    await Promise.race([sdk.shutdown().catch(() => undefined), sleep(FLUSH_MS)]);
  }
}
