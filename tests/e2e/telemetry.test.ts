import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import {
  ADMIN_TOKEN,
  BillingProvider,
  defer,
  GUARDED,
  LocalNats,
  newDatabase,
  ProviderServer,
  serve,
  serveAll,
  until,
  wakeline,
} from '@testing';

const [TRACE, CALLER] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];

const [spans, paths] = [[], new Set()];
let [received, services, api, workerEnv] = [''];

beforeAll(async () => {
  const collector = createServer(async (request, response) => {
    const body = await text(request);
    received += body;
    paths.add(request.url);
    for (const { resource, scopeSpans } of JSON.parse(body).resourceSpans ?? []) {
      const about = Object.fromEntries(resource.attributes.map(({ key, value }) => [key, value.stringValue]));
      spans.push(...scopeSpans.flatMap((scope) => scope.spans).map((span) => ({ ...span, about })));
    }
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  defer(() => collector.close());
  const otel = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '100',
    OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=test',
  };
  const stores = { WAKELINE_NATS_URL: (await LocalNats.start()).url, WAKELINE_DATABASE_URL: await newDatabase() };
  services = await serveAll({ ...GUARDED, ...otel, ...stores, WAKELINE_LOG_LEVEL: 'debug' });
  workerEnv = { ...otel, ...stores, WAKELINE_TOKEN: ADMIN_TOKEN, WAKELINE_PROVIDER: 'echo' };
  api = services.gateway.api.as(ADMIN_TOKEN);
  const args = [
    'exec',
    '--url',
    api.url,
    '--token',
    ADMIN_TOKEN,
    '--id',
    'traced',
    '--ttl-ms',
    2000,
    '--',
    'sleep',
    600,
  ];
  wakeline(args, { ...otel, OTEL_SERVICE_NAME: 'scout' });
  await api.reaches('traced', 'running');
});

function treeUnder(parentSpanId) {
  const children = spans.filter((span) => span.traceId === TRACE && span.parentSpanId === parentSpanId);
  return Object.fromEntries(
    children.map((span) => [`${span.about['service.name']}: ${span.name}`, treeUnder(span.spanId)]),
  );
}

it("sends one connected trace, from the caller through the log to the views and the agent's hook", async () => {
  const { event } = await api.must('traced', 'pause', {}, { traceparent: `00-${TRACE}-${CALLER}-01` });
  const command = (verb, more) => ({
    [`wakeline-gateway: POST /v1/agents/{id}/${verb}`]: {
      [`wakeline-lifecycle: agent.${verb}`]: {
        'wakeline-lifecycle: append agent': {
          'wakeline-registry: project agents': {},
          'wakeline-persistence: project audit': {},
          ...more,
        },
      },
    },
  });
  const expected = command('pause', { 'scout: lifecycle.pause': command('transition') });
  await until(() => (expect(treeUnder(CALLER)).toEqual(expected), true));
  const traced = spans.filter(({ traceId }) => traceId === TRACE);
  expect(traced).toHaveLength(11);
  expect(traced.find(({ spanId }) => event.traceparent === `00-${TRACE}-${spanId}-01`).name).toBe('append agent');
  expect(traced.map(({ about }) => about['deployment.environment.name'])).toEqual(Array(11).fill('test'));
});

it('logs JSON, with the trace id', () => {
  const lines = Object.values(services).flatMap(({ child }) => child.stdout.trim().split('\n').map(JSON.parse));
  expect(lines).toContainEqual(expect.objectContaining({ msg: 'agent.pause', trace_id: TRACE, caller: 'bootstrap' }));
});

it('adds nothing to old traces in a rebuild, and sends no heartbeat, token, metric or log', async () => {
  expect((await wakeline(['rebuild', '--url', api.url, '--token', ADMIN_TOKEN]).result()).code).toBe(0);
  await until(() => services.lifecycle.api.metric('wakeline_commands_total{kind="agent",verb="heartbeat",code="ok"}'));
  // Stopping sends what is left.
  for (const name of ['registry', 'persistence']) expect(await services[name].child.kill('SIGTERM')).toBe(0);
  expect(spans.filter(({ traceId }) => traceId === TRACE)).toHaveLength(11);
  expect(spans.filter(({ name }) => name.includes('heartbeat'))).toEqual([]);
  expect(received).not.toContain(ADMIN_TOKEN);
  expect([...paths]).toEqual(['/v1/traces']);
});

it('counts commands by outcome, with their latency', async () => {
  await api.command('traced', 'pause');
  const { api: lifecycle } = services.lifecycle;
  for (const code of ['ok', 'conflict'])
    expect(await lifecycle.metric(`wakeline_commands_total{kind="agent",verb="pause",code="${code}"}`)).toBe(1);
  expect(await lifecycle.metric('wakeline_command_duration_seconds_count{kind="agent"}')).toBeGreaterThan(5);
});

it("continues a send's trace in the model's call, with the GenAI attributes and none of the text", async () => {
  const traceId = 'c'.repeat(32);
  await serve('worker', workerEnv);
  await api.send('POST', '/v1/conversations/talk/create');
  await api.send('POST', '/v1/conversations/talk/send', '{"text":"private words"}', {
    traceparent: `00-${traceId}-${CALLER}-01`,
  });
  const named = (name) => until(() => spans.find((span) => span.traceId === traceId && span.name === name));
  await named('conversation.finish');
  const { attributes } = await named('chat echo');
  expect(Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'echo',
    'gen_ai.request.model': 'echo',
    'gen_ai.conversation.id': 'talk',
    'gen_ai.usage.input_tokens': expect.any(Number),
    'gen_ai.usage.output_tokens': expect.any(Number),
  });
  expect(received).not.toContain('private words');
});

it("lets no provider's key into a span, when the provider refuses it", async () => {
  const provider = await ProviderServer.start('openai-compatible');
  provider.accepts = () => false;
  const keyed = { WAKELINE_PROVIDER: 'openai-compatible', WAKELINE_MODEL: 'keyed', WAKELINE_POOL: 'keyed' };
  await serve('worker', { ...workerEnv, ...keyed, WAKELINE_OPENAI_URL: provider.url, OPENAI_API_KEY: provider.key });
  await api.send('POST', '/v1/conversations/keyed/create', '{"pool":"keyed"}');
  await api.send('POST', '/v1/conversations/keyed/send', '{"text":"hi"}');
  await until(() => spans.some(({ name }) => name === 'chat keyed'));
  expect([provider.requests[0].key, received.includes(provider.key)]).toEqual([provider.key, false]);
});

it("makes a span of a proxied call, in its caller's trace, with no text and no key", async () => {
  const traceId = 'd'.repeat(32);
  const provider = await BillingProvider.start();
  defer(() => provider.close());
  const proxy = await serve('proxy', { ...GUARDED, ...workerEnv, ...provider.env });
  const response = await fetch(`${proxy.api.url}/proxy/anthropic/v1/messages`, {
    method: 'POST',
    headers: { 'x-api-key': ADMIN_TOKEN, traceparent: `00-${traceId}-${CALLER}-01` },
    body: JSON.stringify({
      model: 'claude-haiku-4-5',
      max_tokens: 100,
      messages: [{ role: 'user', content: 'proxied words' }],
    }),
  });
  const { usage } = await response.json();

  const span = await until(() => spans.find(({ name }) => name === 'chat claude-haiku-4-5'));
  expect(span).toMatchObject({ traceId, parentSpanId: CALLER });
  expect(Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]))).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.request.model': 'claude-haiku-4-5',
    'gen_ai.usage.input_tokens': usage.input_tokens,
    'gen_ai.usage.output_tokens': usage.output_tokens,
  });
  for (const secret of ['proxied words', ADMIN_TOKEN, provider.env.ANTHROPIC_API_KEY]) {
    expect(received).not.toContain(secret);
  }
});
