import { Client } from '@wakeline/sdk';
import { converse, verify } from './checks.js';
import { Guide } from './guide.js';
import { forwardGateway, kubectl, poll, rolledOut, TIMEOUT, WAIT_MS } from './kubectl.js';
import { Load } from './load.js';

// This is `ha` cut down to fit one small node: NATS keeps its three pods, and each service has one.
const OVERLAY = `
resources: [../ha]
replicas:
  - { name: registry, count: 1 }
  - { name: persistence, count: 1 }
  - { name: worker, count: 1 }
  - { name: proxy, count: 1 }
patches:
  - target: { kind: HorizontalPodAutoscaler }
    patch: '{ $patch: delete, apiVersion: v1, kind: Any, metadata: { name: any } }'
  - target: { kind: StatefulSet, name: nats }
    patch: '- { op: remove, path: /spec/template/spec/affinity }'
  - target: { kind: Deployment }
    patch: '- { op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m }'
`;
let client, load;

/** What one NATS pod knows of the log's replicas. */
async function logOn(pod) {
  const report = await kubectl('exec', pod, '--', 'wget', '-qO-', 'http://127.0.0.1:8222/jsz?streams=true');
  return JSON.parse(report).account_details[0].stream_detail.find(({ name }) => name === 'WAKELINE');
}

beforeAll(async () => {
  const guide = Guide.current('one-node');
  guide.writeOverlay('one-node', OVERLAY);
  const token = await guide.install();
  await rolledOut();
  client = new Client({ url: await forwardGateway(), token, retryMs: WAIT_MS });
  load = new Load(client);
});

it("loses nothing when the log's leader is destroyed with its volume, and replicates the log to its replacement", async () => {
  const { leader, replicas } = (await logOn('nats-0')).cluster;
  expect(replicas).toHaveLength(2);
  await load.during(async () => {
    await kubectl('delete', 'pvc', `log-${leader}`, '--wait=false');
    await kubectl('delete', 'pod', leader, '--grace-period=1', TIMEOUT);
  });
  await rolledOut();
  expect(await load.lost()).toEqual([]);
  await poll(async () => (await logOn(leader)).state.messages >= load.count);
  expect(await converse(client, 'after')).toBe('completed');
  expect(await verify()).toMatchObject({ ok: true });
});
