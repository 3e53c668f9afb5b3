import { isTracingRequested } from './telemetry.js';

const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };

it.each([
  [false, {}],
  [false, { OTEL_SERVICE_NAME: 'named', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }],
  [false, { ...endpoint, OTEL_SDK_DISABLED: 'TRUE' }],
  [false, { ...endpoint, OTEL_TRACES_EXPORTER: 'none' }],
  [true, endpoint],
  [true, { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:4318/v1/traces' }],
  [true, { OTEL_TRACES_EXPORTER: 'console' }],
])('decides that tracing is requested: %s, for the environment %j', (isRequested, env) =>
  expect(isTracingRequested(env)).toBe(isRequested),
);
