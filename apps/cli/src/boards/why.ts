import { WakelineError, type Lineage } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import type { Client } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { printable, printJson } from '../output.js';

export async function whyCommit(given: string, options: Shared): Promise<void> {
  const client = connect(options);
  const commit = /^[\da-f]{7,64}$/i.test(given) ? given.toLowerCase() : (await show(given, '%H')).trim() || given;
  let found = await lineageOf(client, commit);
  // A forge that rebases gives each commit another hash, and keeps its message.
  for (const picked of found.length > 0 ? [] : await pickedFrom(commit))
    found = [...found, ...(await lineageOf(client, picked))];
  if (found.length === 0) throw new WakelineError('not_found', `No board has bundled a commit ${commit}`);
  if (options.json) return printJson({ items: found });
  for (const { commit, board, item, title, agent, branch, landed, bundle } of found) {
    const pull = bundle.pull ? `, pull request #${bundle.pull}` : '';
    const ended = bundle.state === 'open' ? 'is open' : `was ${bundle.state} at ${bundle.since}`;
    const lines = [
      `commit ${commit} is in bundle ${bundle.bundle} of the board ${board} (${bundle.branch}${pull}), which ${ended}`,
      `  for the item ${item}: ${title}`,
      `  which ${agent} landed from ${branch}, at ${landed}`,
    ];
    console.log(lines.map(printable).join('\n'));
  }
}

async function lineageOf(client: Client, commit: string): Promise<(Lineage & { board: string })[]> {
  const { items: boards } = await client.boards.list({ commit });
  const all = boards.map(async ({ id }) =>
    (await client.boards.lineage(id, { commit })).items.map((one) => ({ board: id, ...one })),
  );
  return (await Promise.all(all)).flat();
}

async function pickedFrom(commit: string): Promise<string[]> {
  return (await show(commit, '%B')).match(/(?<=\(cherry picked from commit )[\da-f]{40,64}/g) ?? [];
}

/** Nothing, outside a clone that has the commit. */
function show(commit: string, format: string): Promise<string> {
  return outputOf(['git', 'log', '-1', `--format=${format}`, '--end-of-options', commit, '--']).catch(() => '');
}
