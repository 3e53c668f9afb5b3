import type { ReactNode } from 'react';
import type { BoardBundle, BoardSummary } from 'wakeline/browser';
import { here } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted, number } from '../ui/format.js';
import { ShowMore } from '../ui/paging.js';
import { Ago, Card, Empty } from '../ui/parts.js';
import type { Board } from './contents.js';
import { Folded, partsOf } from './output.js';

const AWAITED: Record<NonNullable<BoardBundle['waitsFor']>, string> = {
  approval: 'approval',
  base: 'its base to pass the checks by itself',
  checks: 'its checks',
  conflict: 'a person to resolve its conflict',
  forge: 'the remote to merge it',
  merge: 'its merge, which is under way',
};

/** A half's group is the bundle that was first split, a colon, and a letter for each split. */
function pathOf({ bundle, group }: BoardBundle): string {
  return group ?? `${bundle}:`;
}

/** Each bundle's halves, by its number. The bundles that are no halves of any here are under 0. */
function halvesOf(bundles: BoardBundle[]): Map<number, BoardBundle[]> {
  const splits = new Map<string | undefined, number>();
  const halves = new Map<number, BoardBundle[]>();
  for (const one of bundles) {
    const parent = splits.get(one.group?.slice(0, -1)) ?? 0;
    if (!halves.has(parent)) halves.set(parent, []);
    halves.get(parent)?.push(one);
    if (one.state === 'split') splits.set(pathOf(one), one.bundle);
  }
  return halves;
}

/** Every open bundle, and the latest `shown` bundles of any state. */
export function Bundles({
  board,
  bundles,
  shown,
  showMore,
}: Board & { shown: number; showMore: () => void }): ReactNode {
  const total = bundles.at(-1)?.bundle ?? 0;
  const listed = bundles.filter(({ bundle, state }) => state === 'open' || bundle > total - shown);
  const halves = halvesOf(listed);
  const hasOpen = (one: BoardBundle): boolean => one.state === 'open' || (halves.get(one.bundle) ?? []).some(hasOpen);
  const roots = halves.get(0) ?? [];
  // The open ones come first and oldest first, so that a new one does not move the others' buttons.
  const ordered = [...roots.filter(hasOpen), ...roots.filter((one) => !hasOpen(one)).reverse()];
  const tree = (level: BoardBundle[], className: string): ReactNode => (
    <ul className={className}>
      {level.map((one) => (
        <li key={one.bundle}>
          <Bundle board={board} one={one} />
          {halves.has(one.bundle) && tree(halves.get(one.bundle) ?? [], 'halves')}
        </li>
      ))}
    </ul>
  );
  const tools = board.openBundles > 0 && <span className="muted">{number(board.openBundles)} open</span>;
  return (
    <Card title="Bundles" tools={tools}>
      {total === 0 ? (
        <Empty command={`wakeline bundle --board ${board.id} --check "npm test"`}>Nothing is bundled yet.</Empty>
      ) : (
        tree(ordered, 'rows')
      )}
      {listed.length < total && <ShowMore shown={listed.length} total={total} onClick={showMore} />}
    </Card>
  );
}

interface Props {
  board: BoardSummary;
  one: BoardBundle;
}

function Bundle({ board, one }: Props): ReactNode {
  const { bundle, state, items, pull, failure, conflicted, since } = one;
  const wait = waitOf(board, one);
  return (
    <div className="bundle-row">
      <div className="bundle">
        <strong>Bundle {bundle}</strong>
        <Badge state={state} />
        {conflicted && state === 'open' && <Badge state="conflict" tone="bad" />}
        <span className="muted">
          {items.map((item) => (
            <span key={item}>
              <a href={here({ item, added: undefined })}>#{item}</a>{' '}
            </span>
          ))}
          {pull && `· pull request ${pull} `}· <Ago time={since} />
        </span>
        {state === 'open' && board.forge === 'git' && <Review board={board} one={one} />}
      </div>
      {wait && <Folded>{wait}</Folded>}
      {failure && <Folded className="bad">{failure}</Folded>}
      {state === 'dissolved' && <p className="muted">Its items are bundled again.</p>}
      <Contents {...one} />
    </div>
  );
}

function waitOf({ forge }: BoardSummary, one: BoardBundle): string | undefined {
  const { state, waitsFor, waitReason, waitOutput, approved, head } = one;
  if (state !== 'open' || !waitsFor) return undefined;
  // On plain git the reason names the command that the button here gives.
  if (waitsFor === 'approval' && forge === 'git') {
    if (approved === head) return 'It is approved, and waits for the bundler';
    return `Waits for approval${approved ? ', as its changes differ from those that were approved' : ''}`;
  }
  const { headline, output } = partsOf(waitReason ?? AWAITED[waitsFor]);
  return `Waits for ${headline}\n${waitOutput ?? output}`;
}

/** Both commands name the head that is shown, so they are refused if the bundle's changes are no longer the same. */
function Review({ board: { id, bundler }, one: { bundle, head, waitsFor, approved, items } }: Props): ReactNode {
  const isBeingMerged = bundler !== null && (waitsFor === 'merge' || waitsFor === 'forge');
  if (isBeingMerged) return null;
  return (
    <div className="actions">
      {waitsFor === 'approval' && approved !== head && (
        <Action
          need="board.approve"
          className="primary"
          run={() => client.boards.approve(id, { bundle, commit: head })}
        >
          Approve {head.slice(0, 7)}
        </Action>
      )}
      <Action
        need="board.reject"
        className="danger"
        confirm={`Reject bundle ${bundle}, and give ${counted(items.length, 'item')} back to the agents? That costs each item an attempt.`}
        note="Why, for the next agent"
        run={(note) => client.boards.reject(id, { bundle, commit: head, note })}
      >
        Reject
      </Action>
    </div>
  );
}

function Contents({ contents, state, base, head, branch }: BoardBundle): ReactNode {
  const { commits = [], files = [], commitCount = 0, fileCount = 0 } = contents ?? {};
  const unlisted = (count: number, noun: string): ReactNode =>
    count > 0 && <li className="muted">and {counted(count, `more ${noun}`)}</li>;
  return (
    <details className="bundle-contents">
      <summary>{contents ? `${counted(commitCount, 'commit')}, ${counted(fileCount, 'file')}` : 'Its changes'}</summary>
      <ul aria-label="Commits">
        {commits.map(({ commit, author, subject }) => (
          <li key={commit}>
            <code>{commit.slice(0, 7)}</code> {subject} <small>{author}</small>
          </li>
        ))}
        {unlisted(commitCount - commits.length, 'commit')}
      </ul>
      <ul aria-label="Files">
        {files.map(({ path, added, removed }, at) => (
          <li key={at}>
            {path} <small>{added === null ? 'binary' : `+${added} −${removed}`}</small>
          </li>
        ))}
        {unlisted(fileCount - files.length, 'file')}
      </ul>
      <p className="muted">
        For the whole change,{state === 'open' && ` fetch ${branch} and`} run{' '}
        <code>
          git diff {base.slice(0, 12)}...{head.slice(0, 12)}
        </code>
      </p>
    </details>
  );
}
