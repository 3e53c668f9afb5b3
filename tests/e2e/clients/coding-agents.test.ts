// opencode and Codex on a board, started by the guide's own command lines. They run in a network namespace that has
// only loopback, so a call that does not go through the proxy can go nowhere.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, tempDir } from '@testing';
import { block } from '@testing/docs';
import { NODE_MODULES, startBare } from './tools.js';

const COMMAND_LINES = block('docs/guides/proxy-model-calls.md', 'sh', 'wakeline work').split('\n');
const PATCH = '*** Begin Patch\n*** Add File: hello.txt\n+Hello\n*** End Patch';
const TOOL_CALLS = {
  opencode: { name: 'apply_patch', input: { patchText: PATCH } },
  codex: { name: 'exec_command', input: { cmd: 'echo Hello > hello.txt' } },
};

/** Neither agent is to report on its use, update itself or download anything. */
const OPENCODE_OFFLINE = {
  OPENCODE_DISABLE_AUTOUPDATE: '1',
  OPENCODE_DISABLE_MODELS_FETCH: '1',
  OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
  npm_config_offline: 'true',
};
const CODEX_OFFLINE = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
`;

/** Every process in the namespaces ends with `unshare`. */
const ISOLATE = ['unshare', '--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child'];
const WITH_LOOPBACK = ['sh', '-ec', 'busybox ip link set lo up; "$@"; exit', 'sh'];

function environment() {
  const bin = tempDir();
  symlinkSync(process.execPath, join(bin, 'node'));
  writeFileSync(join(bin, 'wakeline'), `#!/bin/sh\nexec node "${CLI}" "$@"\n`, { mode: 0o755 });
  // A bare name is already on PATH.
  if (process.env.TEST_NATS_SERVER.includes('/')) symlinkSync(process.env.TEST_NATS_SERVER, join(bin, 'nats-server'));

  const home = tempDir();
  mkdirSync(join(home, '.codex'));
  writeFileSync(join(home, '.codex/config.toml'), CODEX_OFFLINE);
  const path = [bin, join(NODE_MODULES, '.bin'), process.env.PATH].join(':');
  return { ...OPENCODE_OFFLINE, PATH: path, HOME: home, TMPDIR: tempDir() };
}

it.each(Object.keys(TOOL_CALLS))('%s lands an item under a budget, and the item shows the bill', async (name) => {
  const task = { command: COMMAND_LINES.find((line) => line.includes(`${name} `)), call: TOOL_CALLS[name] };
  const board = ['node', 'scripts/run.mjs', 'tests/e2e/clients/board.ts', JSON.stringify(task)];
  const { code, stdout, stderr } = await startBare([...ISOLATE, ...WITH_LOOPBACK, ...board], environment()).result();
  if (code !== 0) throw new Error(`It ended with ${code}:\n${stderr}`);

  const { listing, file, outcomes, models, requestsWithTask, billUsd, budget } = JSON.parse(stdout);
  if (listing.items[0].state !== 'landed') throw new Error(`The item did not land:\n${stderr}`);
  expect(stderr).not.toContain('Reconnecting');
  expect(listing.items).toMatchObject([{ state: 'landed', attempts: 0, costUsd: expect.closeTo(billUsd, 8) }]);
  expect(file).toBe('Hello');
  expect(outcomes).toEqual(models.map(() => 'succeeded'));
  expect(requestsWithTask).toBeGreaterThanOrEqual(2);
  expect(budget).toMatchObject({ spentUsd: expect.closeTo(billUsd, 8), heldUsd: 0 });
});
