// Five times the load that Wakeline can serve. docs/performance.md gives the method.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { findNats } from '../apps/cli/src/dev/nats-binary.js';
import { LocalNats } from '../testing/nats.js';
import { startLocalPostgres } from '../testing/postgres.js';
import { cleanUp, defer } from '../testing/scope.js';
import { ADMIN_TOKEN, GUARDED, serveAll } from '../testing/stack.js';

const AGENTS = 5000;
const CAPACITY_CLIENTS = 64;
const CAPACITY_MS = 10_000;
const OVERLOAD_CONNECTIONS = 5000;
const WINDOW_MS = 10_000;
const WINDOWS = 9;

interface Answer {
  status: number;
  tookMs: number;
}

/** Bare HTTP on kept connections. The load shares two cores with Wakeline, and a real client would take most of them. */
class Load {
  answers: Answer[] = [];
  private readonly idle: Socket[] = [];
  /** When each request that waits for a connection was due. Its time counts from then. */
  private readonly due: number[] = [];
  private readonly sentMs = new Map<Socket, number>();
  private count = 0;
  onAnswer = (): void => undefined;

  constructor(private readonly token: string) {}

  async open(port: number, connections: number): Promise<void> {
    while (this.idle.length < connections) {
      const socket = connect({ host: '127.0.0.1', port, noDelay: true });
      await once(socket, 'connect');
      socket.on('data', (bytes: Buffer) => this.receive(socket, bytes));
      defer(() => socket.destroy());
      this.idle.push(socket);
    }
  }

  get unanswered(): number {
    return this.sentMs.size + this.due.length;
  }

  send(dueMs: number): void {
    const socket = this.idle.pop();
    if (!socket) return void this.due.push(dueMs);
    const body = `{"name":"load","version":"${++this.count}"}`;
    const head = `POST /v1/agents/agent-${this.count % AGENTS}/register HTTP/1.1\r\nhost: localhost\r\n`;
    socket.write(`${head}authorization: Bearer ${this.token}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    this.sentMs.set(socket, dueMs);
  }

  private receive(socket: Socket, bytes: Buffer): void {
    assert.equal(bytes.toString('latin1', 0, 5), 'HTTP/', 'An answer came in pieces');
    const tookMs = performance.now() - (this.sentMs.get(socket) ?? NaN);
    this.answers.push({ status: Number(bytes.toString('latin1', 9, 12)), tookMs });
    this.sentMs.delete(socket);
    this.idle.push(socket);
    const waiting = this.due.shift();
    if (waiting !== undefined) this.send(waiting);
    this.onAnswer();
  }
}

function quantiles(answers: Answer[]): string {
  const sorted = Float64Array.from(answers, ({ tookMs }) => tookMs).sort();
  return [0.5, 0.99].map((share) => Math.round(sorted[Math.ceil(share * sorted.length) - 1] ?? NaN)).join(' / ');
}

async function measure(): Promise<void> {
  process.env.TEST_NATS_SERVER = (await findNats(console.error)).path;
  const nats = await LocalNats.start({ jetstream: { store_dir: 'log', sync_interval: 'always' } });
  const stores = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) };
  // With no rate limit, so that it is Wakeline's own capacity that runs out.
  const { gateway, lifecycle } = await serveAll({ ...GUARDED, ...stores, WAKELINE_RATE_LIMIT: '0' });
  assert(gateway && lifecycle);
  const { token = '' } = await gateway.api.as(ADMIN_TOKEN).grant('load', { role: 'operator' });
  const [load, port] = [new Load(token), Number(new URL(gateway.url).port)];

  await load.open(port, CAPACITY_CLIENTS);
  load.onAnswer = () => load.send(performance.now());
  for (let client = 0; client < CAPACITY_CLIENTS; client++) load.onAnswer();
  await sleep(CAPACITY_MS);
  load.answers = [];
  await sleep(CAPACITY_MS);
  load.onAnswer = () => undefined;
  assert(load.answers.every(({ status }) => status === 200));
  const perMs = (5 * load.answers.length) / CAPACITY_MS;
  console.log(`It serves ${Math.round(perMs * 200)} commands a second, so ${Math.round(perMs * 1000)} are offered`);

  await load.open(port, OVERLOAD_CONNECTIONS);
  const [beganMs, rows] = [performance.now(), [] as object[]];
  let sent = 0;
  const offering = setInterval(() => {
    for (; sent < (performance.now() - beganMs) * perMs; sent++) load.send(beganMs + sent / perMs);
  }, 2);
  for (let window = 1; window <= WINDOWS; window++) {
    load.answers = [];
    await sleep(beganMs + window * WINDOW_MS - performance.now());
    const served = load.answers.filter(({ status }) => status === 200);
    const refused = load.answers.filter(({ status }) => status === 429 || status === 503);
    const other = load.answers.length - served.length - refused.length;
    const memory = [gateway, lifecycle].map(({ api }) => api.metric('process_resident_memory_bytes'));
    rows.push({
      'to s': (window * WINDOW_MS) / 1000,
      'served/s': Math.round((served.length * 1000) / WINDOW_MS),
      'ms, p50 / p99': quantiles(served),
      'refused/s': Math.round((refused.length * 1000) / WINDOW_MS),
      'refusal ms': quantiles(refused),
      other,
      unanswered: load.unanswered,
      'MiB, gateway / lifecycle': (await Promise.all(memory)).map((bytes) => Math.round(bytes / 2 ** 20)).join(' / '),
    });
  }
  clearInterval(offering);
  console.table(rows);
}

await measure().finally(cleanUp);
