import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { CLI, tempDir } from '@testing';

const KEY = 'sk-test-0123456789';

function runSecretVerb(cwd: string, args: string[], input: string | Buffer = '', env = {}) {
  return spawnSync(process.execPath, [CLI, 'secret', ...args], { cwd, input, env, encoding: 'utf8' });
}

it('saves a key that only its owner can read, lists its name, and removes it', () => {
  const cwd = tempDir();
  const dir = join(cwd, '.wakeline/secrets');
  const saved = runSecretVerb(cwd, ['set', 'gemini'], Buffer.from(`\ufeff${KEY}\r\n`, 'utf16le'));
  expect(saved).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Saved .*GEMINI_API_KEY\n$/),
    stderr: expect.stringMatching(/^wakeline: only commands that run in this folder find it;.* --data\n$/),
  });
  expect(readFileSync(join(dir, 'GEMINI_API_KEY'), 'utf8')).toBe(KEY);
  expect([dir, join(dir, 'GEMINI_API_KEY')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(runSecretVerb(cwd, ['list']).stdout).toBe('GEMINI_API_KEY\n');

  expect(runSecretVerb(cwd, ['remove', 'GEMINI_API_KEY']).status).toBe(0);
  expect(readdirSync(dir)).toEqual(['.gitignore']);
  expect(runSecretVerb(cwd, ['remove', 'gemini'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('No GEMINI'),
  });
});

it('takes its folder from --dir, then WAKELINE_SECRETS_DIR, then --data', () => {
  const cwd = tempDir();
  const dirOf = (args: string[], env = {}) =>
    JSON.parse(runSecretVerb(cwd, ['list', '--json', ...args], '', env).stdout).dir;
  expect(dirOf(['--dir', 'a'], { WAKELINE_SECRETS_DIR: 'b' })).toMatch(/\/a$/);
  expect(dirOf(['--data', 'c'], { WAKELINE_SECRETS_DIR: 'b' })).toMatch(/\/b$/);
  expect(dirOf(['--data', 'c'])).toMatch(/\/c\/secrets$/);
});

it('replaces a file that others could read with one that they cannot', () => {
  const dir = tempDir();
  const path = join(dir, 'OPENAI_API_KEY');
  writeFileSync(path, 'old', { mode: 0o644 });
  runSecretVerb(dir, ['set', 'OPENAI_API_KEY', '--dir', dir], KEY);
  expect([readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual([KEY, 0o600]);
  expect(readdirSync(dir)).toEqual(['OPENAI_API_KEY']);
});

it.each([
  ['a key as an argument', ['gemini', KEY], '', 'never an argument'],
  ['a key in place of its name', [KEY], KEY, 'AWS_BEARER_TOKEN_BEDROCK'],
  ['no input', ['gemini'], '\n', 'No key came'],
  ['two lines', ['gemini'], `${KEY}\n${KEY}`, 'more than one line'],
])('refuses %s, and neither prints nor saves the key', (_, args, input, message) => {
  const cwd = tempDir();
  const { status, stdout, stderr } = runSecretVerb(cwd, ['set', ...args], input);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(message) });
  expect(stdout + stderr).not.toContain(KEY);
  expect(existsSync(join(cwd, '.wakeline'))).toBe(false);
});
