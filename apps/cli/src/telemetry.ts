import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';

const FLUSH_TIMEOUT_MS = 3000;

/**
 * Runs a long-lived command with tracing, if the `OTEL_*` variables ask for it, and sends the last spans afterwards.
 */
export async function withTelemetry<T>(serviceName: string, runCommand: () => Promise<T>): Promise<T> {
  if (!isTracingRequested(process.env)) return runCommand();

  const { NodeSDK, resources } = await import('@opentelemetry/sdk-node');
  const { version } = createRequire(import.meta.url)('../package.json') as { version: string };
  const service = resources.resourceFromAttributes({ 'service.name': serviceName, 'service.version': version });
  const sdk = new NodeSDK({
    resource: resources.defaultResource().merge(service),
    // This list leaves out the detectors that call a cloud's metadata address. It also leaves out the process detector,
    // which records the command line, and so perhaps a token.
    resourceDetectors: [resources.hostDetector, resources.serviceInstanceIdDetector, resources.envDetector],
    // With these two lists empty, the SDK exports only traces.
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();

  try {
    return await runCommand();
  } finally {
    await Promise.race([sdk.shutdown().catch(() => undefined), sleep(FLUSH_TIMEOUT_MS)]);
  }
}

/** Without this check, the OpenTelemetry SDK would send to a collector on localhost whether or not anyone asked. */
export function isTracingRequested(env: NodeJS.ProcessEnv): boolean {
  const otelSetting = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  if (otelSetting('SDK_DISABLED') === 'true' || otelSetting('TRACES_EXPORTER') === 'none') return false;

  const exporterSettings = ['TRACES_EXPORTER', 'EXPORTER_OTLP_ENDPOINT', 'EXPORTER_OTLP_TRACES_ENDPOINT'];
  return exporterSettings.some((name) => otelSetting(name) !== '');
}
