import { readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tempDir } from '@testing';
import { writeFileAtomically } from './files.js';

it('keeps a private file private', async () => {
  const path = join(tempDir(), 'audit.csv');
  await writeFile(path, 'old', { mode: 0o600 });
  await writeFileAtomically(path, 'new');
  expect([await readFile(path, 'utf8'), (await stat(path)).mode & 0o777]).toEqual(['new', 0o600]);
});

it('leaves the old file, and no other, when the content fails midway', async () => {
  const dir = tempDir();
  await writeFile(join(dir, 'audit.csv'), 'old');
  function* failingContent() {
    yield 'half';
    throw new Error('the server left');
  }
  await expect(writeFileAtomically(join(dir, 'audit.csv'), failingContent())).rejects.toThrow('the server left');
  expect([await readdir(dir), await readFile(join(dir, 'audit.csv'), 'utf8')]).toEqual([['audit.csv'], 'old']);
});

it('refuses to write to a folder', async () => {
  await expect(writeFileAtomically(tempDir(), 'new')).rejects.toThrow(/^Can't write .*: it is a folder$/);
});
