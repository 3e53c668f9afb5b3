import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { defer, tempDir } from '@testing';
import { findNats } from './nats-binary.js';
import { downloadRelease } from './nats-release.js';

const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
const NAME = `nats-server-v2.15.1-${PLATFORM}`;

function writeFakeNats(dir, version) {
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, 'nats-server'), `#!/bin/sh\necho "nats-server: v${version}"\n`, { mode: 0o755 });
}

let files, requestCount, messages, releaseSite, bin, sums;
const find = (sources = [releaseSite]) => findNats((message) => messages.push(message), sources);

// The releaseSite' download site, with the layout of their releases.
beforeAll(async () => {
  const server = createServer(({ url }, response) => {
    requestCount++;
    response.statusCode = files[url] ? 200 : 404;
    response.end(files[url]);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  defer(() => server.close());
  const base = `http://127.0.0.1:${server.address().port}`;
  releaseSite = {
    name: 'the makers',
    download: (dir) => downloadRelease(dir, (message) => messages.push(message), base, sums),
  };
});

const { PATH } = process.env;
beforeEach(() => {
  const dir = tempDir();
  writeFakeNats(join(dir, NAME), '2.15.1');
  const archive = execFileSync('tar', ['-cz', NAME], { cwd: dir });
  const sum = createHash('sha256').update(archive).digest('hex');
  sums = { [PLATFORM]: sum };
  files = {
    [`/v2.15.1/${NAME}.tar.gz`]: archive,
    '/v2.15.1/SHA256SUMS': `${'0'.repeat(64)}  other.zip\n${sum}  ${NAME}.tar.gz\n`,
  };
  requestCount = 0;
  messages = [];
  bin = tempDir();
  // This version is too old to be used, and it hides any nats-server that this machine has.
  writeFakeNats(bin, '2.8.4');
  Object.assign(process.env, { PATH: `${bin}:${PATH}`, WAKELINE_CACHE: tempDir() });
});

it('uses the nats-server on PATH if it is 2.12 or later', async () => {
  writeFakeNats(bin, '2.12.0');
  expect([await find(), requestCount]).toEqual([{ path: 'nats-server', version: '2.12.0' }, 0]);
});

it('downloads a newer nats-server once, from the first source that works, and reports progress', async () => {
  writeFakeNats(bin, '2.11.9');
  const broken = { name: 'a broken source', download: () => Promise.reject(new Error('offline')) };
  const first = await find([broken, releaseSite]);
  expect(first).toMatchObject({ version: '2.15.1', path: expect.stringContaining(process.env.WAKELINE_CACHE) });
  expect(messages.join('\n')).toMatch(/getting nats-server from the makers…\n.*100%/);
  expect([await find(), requestCount]).toEqual([first, 1]);
});

it('keeps no download that fails its checksum, and says what to install', async () => {
  files[`/v2.15.1/${NAME}.tar.gz`] = Buffer.from('tampered');
  await expect(find()).rejects.toThrow(/does not match its checksum\nPut nats-server 2.12 or later on PATH/);
  expect(readdirSync(process.env.WAKELINE_CACHE)).toEqual([]);
});

it('trusts its pinned checksum, and not the one that the download site lists', async () => {
  sums = undefined;
  await expect(find()).rejects.toThrow(/does not match its checksum/);
  expect(readdirSync(process.env.WAKELINE_CACHE)).toEqual([]);
});

it('downloads nothing for a platform that has no pinned checksum', async () => {
  sums = {};
  await expect(find()).rejects.toThrow(new RegExp(`no checksum for ${PLATFORM}.*\nPut nats-server`));
  expect(requestCount).toBe(0);
});

it('replaces an older server in its cache', async () => {
  const { path } = await find();
  writeFileSync(path, '#!/bin/sh\necho "nats-server: v2.10.27"\n');
  expect([await find(), requestCount]).toEqual([{ path, version: '2.15.1' }, 2]);
});

it('names the version that it found and the version that it needs, if it can download no newer one', async () => {
  writeFakeNats(bin, '2.10.27');
  files = {};
  await expect(find()).rejects.toThrow(/nats-server 2.10.27 is too old[^]*Put nats-server 2.12 or later on PATH/);
});
