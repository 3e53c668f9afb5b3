import { startDev } from '@testing';
import { startGitea } from '@testing/forges/index';
import { Site } from '@testing/site';
import { Client } from '@wakeline/sdk';
import { fleet } from '../git/fleet.js';

it('merges 30 issues of a real Gitea with 5 agents', async () => {
  const [dev, gitea] = await Promise.all([startDev(), startGitea()]);
  await fleet(await Site.open(new Client({ url: dev.url }), dev.url, {}, await gitea.newWorld()));
}, 720_000);
