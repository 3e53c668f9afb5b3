import { WakelineError, type Lineage } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import type { Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson, sanitizeLine } from '../output.js';

const COMMIT_HASH = /^[\da-f]{7,64}$/i;
const CHERRY_PICKED_HASH = /(?<=\(cherry picked from commit )[\da-f]{40,64}/g;

type BoardLineage = Lineage & { board: string };

/** `wakeline why <commit>`: prints the bundle, the board's item and the agent that a git commit came from. */
export async function explainCommit(hashOrRef: string, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const commit = await resolveCommit(hashOrRef);

  const lineages = await readLineages(client, commit);
  if (lineages.length === 0) {
    // A forge that rebases gives each commit a new hash. It keeps the message, which names the original commit.
    for (const original of await readCherryPickedHashes(commit)) {
      lineages.push(...(await readLineages(client, original)));
    }
  }
  if (lineages.length === 0) throw new WakelineError('not_found', `No board has bundled a commit ${commit}`);

  if (flags.json) return printJson({ items: lineages });
  for (const lineage of lineages) printLineage(lineage);
}

/** Turns a ref such as `origin/main` into a hash. A ref that git does not know is returned as it is. */
async function resolveCommit(hashOrRef: string): Promise<string> {
  if (COMMIT_HASH.test(hashOrRef)) return hashOrRef.toLowerCase();
  const hash = await readGitLog(hashOrRef, '%H');
  return hash.trim() || hashOrRef;
}

async function readLineages(client: Client, commit: string): Promise<BoardLineage[]> {
  const { items: boards } = await client.boards.list({ commit });
  const lineagesByBoard = await Promise.all(
    boards.map(async ({ id }) => {
      const { items } = await client.boards.lineage(id, { commit });
      return items.map((lineage) => ({ board: id, ...lineage }));
    }),
  );
  return lineagesByBoard.flat();
}

async function readCherryPickedHashes(commit: string): Promise<string[]> {
  const message = await readGitLog(commit, '%B');
  return message.match(CHERRY_PICKED_HASH) ?? [];
}

/** Returns an empty string unless the working directory is in a clone that has the commit. */
function readGitLog(commit: string, format: string): Promise<string> {
  return outputOf(['git', 'log', '-1', `--format=${format}`, '--end-of-options', commit, '--']).catch(() => '');
}

function printLineage({ commit, board, item, title, agent, branch, landed, bundle }: BoardLineage): void {
  const pullRequest = bundle.pull ? `, pull request #${bundle.pull}` : '';
  const status = bundle.state === 'open' ? 'is open' : `was ${bundle.state} at ${bundle.since}`;
  const lines = [
    `commit ${commit} is in bundle ${bundle.bundle} of the board ${board} (${bundle.branch}${pullRequest}), which ${status}`,
    `  for the item ${item}: ${title}`,
    `  which ${agent} landed from ${branch}, at ${landed}`,
  ];
  console.log(lines.map(sanitizeLine).join('\n'));
}
