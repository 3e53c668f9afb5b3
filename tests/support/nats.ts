import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, headers, type NatsConnection } from 'nats';
import { Child } from './child.js';
import { freePort } from './ports.js';
import { defer, tempDir } from './scope.js';

/** A nats-server as a local process, for tests that kill it or change its disk. */
export class LocalNats {
  readonly dir = tempDir();
  private child: Child | undefined;

  private constructor(private readonly port: number) {}

  /** `more` is added to the server's configuration. */
  static async start(more: object = {}): Promise<LocalNats> {
    const server = new LocalNats(await freePort());
    const config = {
      server_name: server.name,
      listen: `127.0.0.1:${server.port}`,
      jetstream: { store_dir: 'log' },
      ...more,
    };
    writeFileSync(join(server.dir, 'nats.conf'), JSON.stringify(config));
    await server.up();
    return server;
  }

  /** Starts a cluster of three nodes. */
  static async cluster(): Promise<LocalNats[]> {
    const ports = await Promise.all([1, 2, 3].map(() => freePort()));
    const routes = ports.map((port) => `nats://127.0.0.1:${port}`);
    return Promise.all(
      ports.map((port) => LocalNats.start({ cluster: { name: 'test', listen: `127.0.0.1:${port}`, routes } })),
    );
  }

  get name(): string {
    return `n${this.port}`;
  }

  get url(): string {
    return `nats://127.0.0.1:${this.port}`;
  }

  /** Starts the server, or starts it again with the same port and folder. */
  async up(): Promise<void> {
    this.child = new Child(process.env.TEST_NATS_SERVER ?? '', ['-c', 'nats.conf'], { cwd: this.dir });
    await this.child.prints(/Server is ready/);
  }

  async down(signal: NodeJS.Signals = 'SIGINT'): Promise<void> {
    await this.child?.kill(signal);
  }
}

/**
 * Starts a NATS for one test file, and returns its URL. It is a container if Docker is available, or else a local
 * process.
 */
export async function startNats(): Promise<string> {
  if (process.env.TEST_DOCKER) return (await import('./containers.js')).startNatsContainer();
  return (await LocalNats.start()).url;
}

/** Connects with the `nats` package, which shares no code with Wakeline's own client. */
export async function plainClient(url: string): Promise<NatsConnection> {
  const client = await connect({ servers: url, maxReconnectAttempts: -1, reconnectTimeWait: 100 });
  defer(() => client.close());
  return client;
}

/** Sends a command or a query over NATS, with `fields` as its headers. Returns the reply in the form of an HTTP one. */
export async function askNats(
  nats: NatsConnection,
  subject: string,
  body: object,
  fields: Record<string, string> = {},
): Promise<{ status: number; body: unknown }> {
  const requestHeaders = headers();
  for (const [name, value] of Object.entries(fields)) requestHeaders.set(name, value);
  const reply = await nats.request(`wakeline.v1.${subject}`, JSON.stringify(body), {
    timeout: 60_000,
    headers: requestHeaders,
  });
  return { status: Number(reply.headers?.get('Nats-Service-Error-Code') || 200), body: reply.json() };
}
