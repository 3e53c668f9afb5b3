import { DEFAULT_NATS_URL } from '@wakeline/domain';
import { logAddressOf } from './open-log.js';

const NATS_A = 'nats://a.invalid:1';
const NATS_B = 'tls://b.invalid:2';
const GATEWAY = 'https://wakeline.invalid';

it.each([
  [{}, {}, DEFAULT_NATS_URL],
  [{}, { WAKELINE_URL: 'http://localhost:7420' }, DEFAULT_NATS_URL],
  [{}, { WAKELINE_URL: ` ${NATS_A} ` }, NATS_A],
  [{}, { WAKELINE_URL: NATS_A, WAKELINE_NATS_URL: NATS_B }, NATS_B],
  [{ url: GATEWAY }, { WAKELINE_NATS_URL: NATS_B }, NATS_B],
  [{ url: NATS_A }, { WAKELINE_NATS_URL: NATS_B }, NATS_A],
  [{ nats: NATS_A, url: NATS_B }, { WAKELINE_URL: GATEWAY }, NATS_A],
])('finds the log from the flags %j and the environment %j', (flags, env, address) =>
  expect(logAddressOf(flags, env)).toBe(address),
);

it.each([
  [{ url: GATEWAY }, { WAKELINE_URL: NATS_A }, 'not --url'],
  [{}, { WAKELINE_URL: GATEWAY }, 'not WAKELINE_URL'],
  [{}, { WAKELINE_URL: 'http://localhost:8000' }, 'not WAKELINE_URL'],
  [{}, { WAKELINE_URL: 'nonsense' }, 'not WAKELINE_URL'],
])('refuses to guess the log from the flags %j and the environment %j', (flags, env, message) =>
  expect(() => logAddressOf(flags, env)).toThrow(message),
);
