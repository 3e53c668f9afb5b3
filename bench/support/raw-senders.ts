// Sends commands for the overload benchmark as cheaply as possible. The load shares two cores with Wakeline, and a real
// client would take most of them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectTcp, type Socket } from 'node:net';
import { connect, headers } from '@nats-io/transport-node';
import { defer } from '../../tests/support/scope.js';

const AGENT_COUNT = 5000;
const CONNECTION_COUNT = 5000;
const STATUS_OFFSET = 'HTTP/1.1 '.length;
/** A NATS command's reply subject is this prefix and the time at which the command was due. */
const REPLY_PREFIX = 'due.';

/** Sends one command. Its latency counts from `dueMs`, however long the command then waits for a connection. */
export type Send = (dueMs: number) => void;
export type OnAnswer = (status: number, dueMs: number) => void;

let commandCount = 0;

/** Writes HTTP by hand on keep-alive connections, with one request at a time on each. */
export async function createHttpSender(url: string, token: string, onAnswer: OnAnswer): Promise<Send> {
  const idleSockets: Socket[] = [];
  const queuedDueTimes: number[] = [];
  const dueMsBySocket = new Map<Socket, number>();

  function send(dueMs: number): void {
    const socket = idleSockets.pop();
    if (!socket) {
      queuedDueTimes.push(dueMs);
      return;
    }
    const { id, body } = nextCommand();
    const head = `POST /v1/agents/${id}/register HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}`;
    socket.write(`${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    dueMsBySocket.set(socket, dueMs);
  }

  function onResponse(socket: Socket, bytes: Buffer): void {
    assert.equal(bytes.toString('latin1', 0, 'HTTP/'.length), 'HTTP/', 'An answer came in pieces');
    const dueMs = dueMsBySocket.get(socket) ?? NaN;
    idleSockets.push(socket);
    const nextDueMs = queuedDueTimes.shift();
    if (nextDueMs !== undefined) send(nextDueMs);
    onAnswer(Number(bytes.toString('latin1', STATUS_OFFSET, STATUS_OFFSET + 3)), dueMs);
  }

  while (idleSockets.length < CONNECTION_COUNT) {
    const socket = connectTcp({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    await once(socket, 'connect');
    socket.on('data', (bytes: Buffer) => onResponse(socket, bytes));
    defer(() => socket.destroy());
    idleSockets.push(socket);
  }
  return send;
}

export async function createNatsSender(url: string, token: string, onAnswer: OnAnswer): Promise<Send> {
  const nats = await connect({ servers: url });
  defer(() => nats.close());
  const authHeaders = headers();
  authHeaders.set('Authorization', `Bearer ${token}`);

  nats.subscribe(`${REPLY_PREFIX}*`, {
    callback(_, reply) {
      const status = Number(reply.headers?.get('Nats-Service-Error-Code') || 200);
      onAnswer(status, Number(reply.subject.slice(REPLY_PREFIX.length)));
    },
  });

  return (dueMs) => {
    const { id, body } = nextCommand();
    const reply = `${REPLY_PREFIX}${Math.round(dueMs)}`;
    nats.publish(`wakeline.v1.cmd.agent.${id}.register`, body, { headers: authHeaders, reply });
  };
}

/** Registers a new version of an agent. For an agent that is not running, that always adds exactly one event. */
function nextCommand(): { id: string; body: string } {
  commandCount++;
  return { id: `agent-${commandCount % AGENT_COUNT}`, body: `{"name":"load","version":"${commandCount}"}` };
}
