import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findOrDownloadNats } from '../../../apps/cli/src/dev/nats-binary.js';
import { Child } from '../../support/child.js';
import { SmallDisk } from '../../support/disk.js';
import { freePort } from '../../support/ports.js';
import { tempDir } from '../../support/scope.js';
import { Link } from './link.js';
import { ClusterProcess } from './cluster-process.js';

const NODE_NUMBERS = [1, 2, 3];
const SMALL_DISK_COUNT = 2;
/** A disk is this many times the size of the store, because Raft's own logs need room too. */
const DISK_TO_STORE_RATIO = 3;

/** A NATS node whose disk a fault can fill. */
export interface NodeDisk {
  node: ClusterProcess;
  disk: SmallDisk;
  monitorPort: number;
}

interface NodeSetup {
  node: ClusterProcess;
  cwd: string;
  routePort: number;
  disk: SmallDisk | undefined;
  monitorPort: number;
}

/** Configures the fault suite's three NATS nodes, which reach each other only through links. It does not start them. */
export async function createNatsNodes(
  storeBytes: number,
): Promise<{ natsNodes: ClusterProcess[]; smallDisks: NodeDisk[] }> {
  const { path } = await findOrDownloadNats(console.error);
  const setups = await Promise.all(NODE_NUMBERS.map((number) => setUpNode(number, path, storeBytes)));

  // Nodes and clients must learn of no working address but a link's, or they would find a way around a cut.
  const deadAddress = `127.0.0.1:${await freePort()}`;
  for (const { node, cwd, routePort, disk, monitorPort } of setups) {
    const routes = await linkToOtherNodes(node, setups);
    const config = {
      server_name: node.name,
      listen: `127.0.0.1:${node.port}`,
      http: `127.0.0.1:${monitorPort}`,
      // The ping settings are those of the shipped configuration.
      ping_interval: '3s',
      ping_max: 2,
      jetstream: { store_dir: disk?.dir ?? 'log', sync_interval: 'always', max_file_store: storeBytes },
      cluster: { name: 'faults', listen: `127.0.0.1:${routePort}`, advertise: deadAddress, no_advertise: true, routes },
    };
    writeFileSync(join(cwd, 'nats.conf'), JSON.stringify(config));
  }

  const smallDisks = setups.flatMap(({ node, disk, monitorPort }) => (disk ? [{ node, disk, monitorPort }] : []));
  return { natsNodes: setups.map(({ node }) => node), smallDisks };
}

async function setUpNode(number: number, binary: string, storeBytes: number): Promise<NodeSetup> {
  const cwd = tempDir();
  const routePort = await freePort();
  const spawn = (): Child => new Child(binary, ['-c', 'nats.conf'], { cwd });
  const node = new ClusterProcess(`nats-${number}`, await freePort(), spawn, /Server is ready/);

  const diskMib = DISK_TO_STORE_RATIO * Math.ceil(storeBytes / 2 ** 20);
  const disk = number <= SMALL_DISK_COUNT ? await SmallDisk.mount(diskMib) : undefined;
  return { node, cwd, routePort, disk, monitorPort: await freePort() };
}

/**
 * Returns the node's route URLs. Each link belongs to both of its ends, so that cutting either node off cuts the link.
 */
async function linkToOtherNodes(node: ClusterProcess, setups: NodeSetup[]): Promise<string[]> {
  const routes: string[] = [];
  for (const other of setups.filter((setup) => setup.node !== node)) {
    const link = await Link.to(other.routePort);
    node.links.nats.push(link);
    other.node.links.nats.push(link);
    routes.push(`nats://127.0.0.1:${link.port}`);
  }
  return routes;
}
