import { locateForge } from './locate-forge.js';

it.each([
  ['github', 'git@github.com:acme/widgets.git', 'https://api.github.com'],
  ['github', 'https://user:secret@github.com/acme/widgets/', 'https://api.github.com'],
  ['github', 'ssh://git@ssh.github.com:443/acme/widgets.git', 'https://api.github.com'],
  ['github', 'https://acme.ghe.com/acme/widgets', 'https://api.acme.ghe.com'],
  ['github', 'git@code.example.com:acme/widgets', 'https://code.example.com/api/v3'],
  ['gitea', 'http://example.com:3000/git/acme/widgets.git', 'http://example.com:3000/git/api/v1'],
  ['forgejo', 'ssh://git@example.com:2222/acme/widgets.git', 'https://example.com/api/v1'],
])('finds the API of %s from the origin %s', (forge, origin, url) => {
  expect(locateForge({ forge }, origin)).toEqual({ url, repository: 'acme/widgets' });
});

it('names the flag that is needed when the origin is a folder', () => {
  expect(() => locateForge({ forge: 'gitea' }, '/srv/widgets.git')).toThrow('--forge-url');
  expect(() => locateForge({ forge: 'gitea' }, '/srv/widgets.git', 'https://example.com/api/v1')).toThrow(
    '--repository',
  );
});
