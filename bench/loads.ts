import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as dial, type Socket } from 'node:net';
import { connect, headers } from '@nats-io/transport-node';
import { defer } from '../tests/support/scope.js';

const AGENTS = 5000;
const CONNECTIONS = 5000;

/** Sends one command. Its time counts from when it was due, however long it then waits for a connection. */
export type Send = (dueMs: number) => void;
export type OnAnswer = (status: number, dueMs: number) => void;

let count = 0;

/** A new version of an agent at rest is always one event. */
function nextCommand(): [id: string, body: string] {
  return [`agent-${++count % AGENTS}`, `{"name":"load","version":"${count}"}`];
}

/** Bare HTTP on kept connections. The load shares two cores with Wakeline, and a real client would take most of them. */
export async function overHttp(url: string, token: string, onAnswer: OnAnswer): Promise<Send> {
  const [idle, waiting, dueOf] = [[] as Socket[], [] as number[], new Map<Socket, number>()];
  const send: Send = (dueMs) => {
    const socket = idle.pop();
    if (!socket) return void waiting.push(dueMs);
    const [id, body] = nextCommand();
    const head = `POST /v1/agents/${id}/register HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}`;
    socket.write(`${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
    dueOf.set(socket, dueMs);
  };
  while (idle.length < CONNECTIONS) {
    const socket = dial({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    await once(socket, 'connect');
    socket.on('data', (bytes: Buffer) => {
      assert.equal(bytes.toString('latin1', 0, 5), 'HTTP/', 'An answer came in pieces');
      const dueMs = dueOf.get(socket) ?? NaN;
      idle.push(socket);
      const next = waiting.shift();
      if (next !== undefined) send(next);
      onAnswer(Number(bytes.toString('latin1', 9, 12)), dueMs);
    });
    defer(() => socket.destroy());
    idle.push(socket);
  }
  return send;
}

export async function overNats(url: string, token: string, onAnswer: OnAnswer): Promise<Send> {
  const nats = await connect({ servers: url });
  defer(() => nats.close());
  const fields = headers();
  fields.set('Authorization', `Bearer ${token}`);
  nats.subscribe('due.*', {
    callback: (_, { headers, subject }) =>
      onAnswer(Number(headers?.get('Nats-Service-Error-Code') || 200), Number(subject.slice('due.'.length))),
  });
  return (dueMs) => {
    const [id, body] = nextCommand();
    nats.publish(`wakeline.v1.cmd.agent.${id}.register`, body, { headers: fields, reply: `due.${Math.round(dueMs)}` });
  };
}
