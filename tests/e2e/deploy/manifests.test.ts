import { readFileSync } from 'node:fs';
import { Child } from '@testing';
import { readConfig } from '../../../libs/service/src/config.js';
import { SERVICES } from './cluster.js';
import { Manifests, selects } from './manifests.js';
import { tempFile } from './tools.js';

/** What a service adds to the time that any service needs to stop. */
const EXTRA_STOP_MS = { worker: 10_000, proxy: readConfig({}).proxy.graceMs };
const OVERLAYS = ['small', 'ha', 'restore', 'existing', 'tls', 'failover', 'archived'];
const rendered = {};

beforeAll(async () => {
  for (const name of OVERLAYS) rendered[name] = await Manifests.render(name);
});

function dryRun(text) {
  const file = tempFile('all.yaml', text);
  return new Child('kubectl', ['apply', '--dry-run=server', '--warnings-as-errors', '-f', file]).result();
}

const containersOf = ({ spec }) => [...(spec.initContainers ?? []), ...spec.containers];
const names = (manifests) => manifests.map(({ metadata }) => metadata.name);

describe.each(OVERLAYS)('the overlay %s', (name) => {
  it('is accepted by an API server that enforces the restricted profile', async () => {
    // This API server has no definitions of the operators' kinds.
    const builtIn = rendered[name].all.filter(({ kind }) => !['Issuer', 'Certificate', 'Cluster'].includes(kind));
    const { code, stdout, stderr } = await dryRun(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: builtIn }));
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout.match(/server dry run/g)).toHaveLength(builtIn.length);
  });

  it('contains no secret, stays in its namespace, and limits the resources of every container', () => {
    const manifests = rendered[name];
    expect(manifests.ofKind('Secret')).toEqual([]);
    expect(names(manifests.all.filter(({ metadata }) => metadata.namespace !== 'wakeline'))).toEqual(['wakeline']);
    for (const template of names(manifests.workloads).map((workload) => manifests.template(workload))) {
      expect(template.spec).toMatchObject({ enableServiceLinks: false, automountServiceAccountToken: false });
      for (const { env = [], resources, securityContext } of containersOf(template)) {
        expect(env.filter(({ name, value }) => name.includes('PASSWORD') && value)).toEqual([]);
        expect([resources.requests.cpu, resources.requests.memory, resources.limits.memory]).not.toContain(undefined);
        expect(securityContext.readOnlyRootFilesystem).toBe(true);
      }
    }
  });
});

it.each([
  [
    'a container that may gain privileges',
    '"allowPrivilegeEscalation":false',
    '"allowPrivilegeEscalation":true',
    /PodSecurity/,
  ],
  ['a misspelt field', 'concurrencyPolicy', 'concurrencyPolicies', /unknown field/],
])('has a dry run that refuses %s', async (_, right, wrong, complaint) => {
  const { code, stderr } = await dryRun(JSON.stringify(rendered.small.get('backup', 'CronJob')).replace(right, wrong));
  expect(code).toBe(1);
  expect(stderr).toMatch(complaint);
});

it('mounts the volume for archives where lifecycle is told to write them', () => {
  const { containers, volumes } = rendered.archived.template('lifecycle').spec;
  const [{ env, volumeMounts }] = containers;
  const folder = env.find(({ name }) => name === 'WAKELINE_ARCHIVE_DIR').value;
  const mount = volumeMounts.find(({ mountPath }) => mountPath === folder);
  const { claimName } = volumes.find(({ name }) => name === mount.name).persistentVolumeClaim;
  expect(names(rendered.archived.ofKind('PersistentVolumeClaim'))).toContain(claimName);
});

it("names this release's image", () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  const used = OVERLAYS.flatMap((name) => rendered[name].text.match(/(?<=image: .*)wakeline:.*/g));
  expect(new Set(used)).toEqual(new Set([`wakeline:${version}`]));
});

it('lets a node be drained, one pod of each kind at a time', () => {
  for (const [name, covered] of [
    ['small', SERVICES],
    ['ha', [...SERVICES, 'nats']],
  ]) {
    const budgets = rendered[name].ofKind('PodDisruptionBudget');
    expect(names(budgets).sort()).toEqual([...covered].sort());
    for (const { metadata, spec } of budgets) {
      expect(spec.maxUnavailable).toBe(1);
      expect(rendered[name].template(metadata.name).metadata.labels).toMatchObject(spec.selector.matchLabels);
    }
  }
});

it('waits long enough for a service to stop', () => {
  const { data } = rendered.small.ofKind('ConfigMap').find(({ data }) => data.WAKELINE_DRAIN_MS);
  for (const service of SERVICES) {
    const graceMs = rendered.small.template(service).spec.terminationGracePeriodSeconds * 1000;
    expect(graceMs).toBeGreaterThan(Number(data.WAKELINE_DRAIN_MS) + 20_000 + (EXTRA_STOP_MS[service] ?? 0));
  }
});

it('spreads two or more replicas of each service over nodes and zones in ha', () => {
  for (const service of SERVICES) {
    const keys = rendered.ha.template(service).spec.topologySpreadConstraints.map(({ topologyKey }) => topologyKey);
    expect([service, rendered.ha.replicas(service), keys]).toEqual([
      service,
      2,
      ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'],
    ]);
  }
});

it("gives the providers' keys to the worker and the proxy alone", () => {
  const hasKeys = (name) => JSON.stringify(rendered.restore.template(name)).includes('wakeline-providers');
  expect(names(rendered.restore.workloads).filter(hasKeys).sort()).toEqual(['proxy', 'worker']);
});

it('leaves out the included NATS and Postgres entirely when they are replaced', () => {
  const left = names(rendered.existing.all).filter((name) => /nats|postgres/.test(name));
  expect(left.sort()).toEqual(['to-external-nats', 'to-external-postgres']);
});

it('leaves out all of the included Postgres, with its certificate, under CloudNativePG', () => {
  expect(names(rendered.failover.all).filter((name) => /postgres/.test(name))).toEqual([]);
});

it('names each NATS node in its certificate as the routes do', () => {
  const { env } = rendered.tls.template('nats').spec.containers[0];
  const hosts = env.find(({ name }) => name === 'NATS_ROUTES').value.match(/(?<=@)[\w.-]+/g);
  expect(rendered.tls.get('nats', 'Certificate').spec.dnsNames).toEqual(expect.arrayContaining(hosts));
});

// No network plugin runs here, so these read the policies as one would. A peer is a pod's labels, or its namespace's.
describe('the network policies', () => {
  function matches({ matchLabels, matchExpressions = [] }, labels = {}) {
    expect(matchExpressions.filter(({ operator }) => operator !== 'In')).toEqual([]);
    return selects(matchLabels, labels) && matchExpressions.every(({ key, values }) => values.includes(labels[key]));
  }

  function allows(manifests, direction, pod, peer, port) {
    const policies = manifests
      .ofKind('NetworkPolicy')
      .filter(({ spec }) => spec.policyTypes.includes(direction) && matches(spec.podSelector, pod));
    const isPeer = ({ podSelector, namespaceSelector }) =>
      podSelector
        ? peer.pod &&
          matches(podSelector, peer.pod) &&
          (namespaceSelector ? selects(namespaceSelector.matchLabels, peer.namespace) : !peer.namespace)
        : (peer.pod || peer.namespace) && selects(namespaceSelector.matchLabels, peer.namespace);
    const rules = policies.flatMap(({ spec }) => spec[direction.toLowerCase()] ?? []);
    const opens = ({ ports, from, to }) =>
      (ports?.some((one) => one.port === port) ?? true) && ((from ?? to)?.some(isPeer) ?? true);
    return policies.length === 0 || rules.some(opens);
  }

  const labels = (manifests, name) => manifests.template(name).metadata.labels;

  it.each([
    ['nats', 4222, [...SERVICES, 'backup', 'restore']],
    ['nats', 6222, ['nats']],
    ['nats', 8222, ['lifecycle']],
    ['postgres', 5432, ['registry', 'persistence']],
    ['gateway', 7420, ['example-agent']],
    ['proxy', 7420, ['example-agent', 'worker']],
    ['worker', 7420, []],
    ['lifecycle', 7420, []],
  ])('open %s on %d to %j alone', (name, port, expected) => {
    const { restore } = rendered;
    const target = labels(restore, name);
    const callers = names(restore.workloads).filter(
      (caller) =>
        allows(restore, 'Egress', labels(restore, caller), { pod: target }, port) &&
        allows(restore, 'Ingress', target, { pod: labels(restore, caller) }, port),
    );
    expect(callers.sort()).toEqual([...expected].sort());
  });

  it.each([
    ['gateway', 7420, 'wakeline/gateway'],
    ['proxy', 7420, 'wakeline/gateway'],
    ['proxy', 7420, 'wakeline/metrics'],
    ['nats', 4222, 'wakeline/nats'],
    ['registry', 7420, 'wakeline/metrics'],
  ])('open %s on %d to another namespace only if it has the label %s', (name, port, label) => {
    const from = (namespace) => allows(rendered.ha, 'Ingress', labels(rendered.ha, name), { namespace }, port);
    expect([from({}), from({ [label]: 'true' })]).toEqual([false, true]);
  });

  it("open CloudNativePG's instances to the views' services, each other and the operator", () => {
    const { failover } = rendered;
    const instance = { 'cnpg.io/cluster': failover.ofKind('Cluster')[0].metadata.name };
    const reaches = (pod, port) =>
      allows(failover, 'Egress', pod, { pod: instance }, port) && allows(failover, 'Ingress', instance, { pod }, port);
    const callers = (port) => names(failover.workloads).filter((name) => reaches(labels(failover, name), port));
    expect([callers(5432).sort(), callers(8000)]).toEqual([['persistence', 'registry'], []]);
    expect([reaches(instance, 5432), reaches(instance, 8000)]).toEqual([true, true]);
    expect(allows(failover, 'Egress', instance, {}, 443)).toBe(true);

    const pod = { 'app.kubernetes.io/name': 'cloudnative-pg' };
    const operatorIn = (name) =>
      allows(failover, 'Ingress', instance, { pod, namespace: { 'kubernetes.io/metadata.name': name } }, 8000);
    expect([operatorIn('cnpg-system'), operatorIn('other')]).toEqual([true, false]);
  });

  it("open the gateway and the proxy alone to a Gateway's own pods", async () => {
    const manifests = await Manifests.render('public-gateway');
    const pod = { 'gateway.networking.k8s.io/gateway-name': manifests.ofKind('Gateway')[0].metadata.name };
    const reached = names(manifests.workloads).filter(
      (name) =>
        allows(manifests, 'Egress', pod, { pod: labels(manifests, name) }, 7420) &&
        allows(manifests, 'Ingress', labels(manifests, name), { pod }, 7420),
    );
    expect(reached.sort()).toEqual(['gateway', 'proxy']);
  });

  it('let the worker and the proxy alone reach a model server, in a namespace with the label for it', () => {
    const callers = (namespace) =>
      names(rendered.ha.workloads).filter((name) =>
        allows(rendered.ha, 'Egress', labels(rendered.ha, name), { namespace }, 11434),
      );
    expect([callers({}), callers({ 'wakeline/models': 'true' }).sort()]).toEqual([[], ['proxy', 'worker']]);
  });

  it.each([
    ['restore', 443, [...SERVICES, 'backup', 'restore']],
    ['restore', 4222, []],
    ['existing', 4222, [...SERVICES, 'backup']],
    ['existing', 5432, ['registry', 'persistence']],
  ])('of %s allow traffic out of the cluster on port %d only from %j', (name, port, expected) => {
    const manifests = rendered[name];
    const callers = names(manifests.workloads).filter((caller) =>
      allows(manifests, 'Egress', labels(manifests, caller), {}, port),
    );
    expect(callers.sort()).toEqual([...expected].sort());
  });
});
