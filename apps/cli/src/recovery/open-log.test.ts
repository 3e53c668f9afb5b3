import { DEFAULT_NATS_URL } from '@wakeline/domain';
import { logAddress } from './open-log.js';

const [A, B, GATEWAY] = ['nats://a.invalid:1', 'tls://b.invalid:2', 'https://wakeline.invalid'];

it.each([
  [{}, {}, DEFAULT_NATS_URL],
  [{}, { WAKELINE_URL: 'http://localhost:7420' }, DEFAULT_NATS_URL],
  [{}, { WAKELINE_URL: ` ${A} ` }, A],
  [{}, { WAKELINE_URL: A, WAKELINE_NATS_URL: B }, B],
  [{ url: GATEWAY }, { WAKELINE_NATS_URL: B }, B],
  [{ url: A }, { WAKELINE_NATS_URL: B }, A],
  [{ nats: A, url: B }, { WAKELINE_URL: GATEWAY }, A],
])('finds the log from %j and %j', (flags, env, address) => expect(logAddress(flags, env)).toBe(address));

it.each([
  [{ url: GATEWAY }, { WAKELINE_URL: A }, 'not --url'],
  [{}, { WAKELINE_URL: GATEWAY }, 'not WAKELINE_URL'],
  [{}, { WAKELINE_URL: 'http://localhost:8000' }, 'not WAKELINE_URL'],
  [{}, { WAKELINE_URL: 'nonsense' }, 'not WAKELINE_URL'],
])('does not guess from %j and %j', (flags, env, message) => expect(() => logAddress(flags, env)).toThrow(message));
