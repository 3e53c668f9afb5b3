import type { ReactNode } from 'react';
import type { BoardBundle, BoardSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { hrefWithParams } from '../routing/navigation.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { formatCommit, formatCount } from '../ui/format.js';
import { TimeAgo } from '../ui/time-ago.js';
import { HeadlineWithOutput, splitHeadline } from './program-output.js';

/** What follows "Waits for", where the bundler has given no reason of its own. */
const DEFAULT_WAIT_REASONS: Record<NonNullable<BoardBundle['waitsFor']>, string> = {
  approval: 'approval',
  base: 'its base to pass the checks by itself',
  checks: 'its checks',
  conflict: 'a person to resolve its conflict',
  forge: 'the remote to merge it',
  merge: 'its merge, which is under way',
};

interface BundleProps {
  board: BoardSummary;
  bundle: BoardBundle;
}

/** One bundle, a set of items that are checked and merged together: its state, what it waits for, and its changes. */
export function BundleRow({ board, bundle }: BundleProps): ReactNode {
  const { bundle: number, state, items: itemIds, pull, failure, conflicted, since } = bundle;
  const waitText = describeWait(board, bundle);
  // The forge `git` is a plain remote. On a forge such as GitHub, people review the bundle's pull request instead.
  const isReviewedHere = state === 'open' && board.forge === 'git';
  return (
    <div className="bundle-row">
      <div className="row-head">
        <strong>Bundle {number}</strong>
        <Badge state={state} />
        {conflicted && state === 'open' && <Badge state="conflict" tone="bad" />}
        <span className="muted">
          {itemIds.map((itemId) => (
            <span key={itemId}>
              <a href={hrefWithParams({ item: itemId, added: undefined })}>#{itemId}</a>{' '}
            </span>
          ))}
          {pull && `· pull request ${pull} `}· <TimeAgo time={since} />
        </span>
        {isReviewedHere && <ReviewButtons board={board} bundle={bundle} />}
      </div>
      {waitText && <HeadlineWithOutput>{waitText}</HeadlineWithOutput>}
      {failure && <HeadlineWithOutput className="bad">{failure}</HeadlineWithOutput>}
      {state === 'dissolved' && <p className="muted">Its items are bundled again.</p>}
      <BundleChanges bundle={bundle} />
    </div>
  );
}

/** What an open bundle waits for, as a headline and any program output. */
function describeWait({ forge }: BoardSummary, bundle: BoardBundle): string | undefined {
  const { state, waitsFor, waitReason, waitOutput, approved: approvedCommit, head } = bundle;
  if (state !== 'open' || !waitsFor) return undefined;

  // On plain git the bundler's reason names the CLI command to approve with. This page has a button for that.
  if (waitsFor === 'approval' && forge === 'git') {
    if (approvedCommit === head) return 'It is approved, and waits for the bundler';
    if (approvedCommit) return 'Waits for approval, as its changes differ from those that were approved';
    return 'Waits for approval';
  }

  const { headline, output } = splitHeadline(waitReason ?? DEFAULT_WAIT_REASONS[waitsFor]);
  return `Waits for ${headline}\n${waitOutput ?? output}`;
}

/** Both commands name the head commit that is shown, so the server refuses them if the bundle has changed since. */
function ReviewButtons({ board, bundle }: BundleProps): ReactNode {
  const { bundle: number, head, waitsFor, approved: approvedCommit, items } = bundle;
  const isBeingMerged = board.bundler !== null && (waitsFor === 'merge' || waitsFor === 'forge');
  if (isBeingMerged) return null;

  const needsApproval = waitsFor === 'approval' && approvedCommit !== head;
  return (
    <div className="actions">
      {needsApproval && (
        <CommandButton
          requires="board.approve"
          className="primary"
          onPress={() => client.boards.approve(board.id, { bundle: number, commit: head })}
        >
          Approve {formatCommit(head, 'short')}
        </CommandButton>
      )}
      <CommandButton
        requires="board.reject"
        className="danger"
        confirmText={`Reject bundle ${number}, and give ${formatCount(items.length, 'item')} back to the agents? That costs each item an attempt.`}
        noteLabel="Why, for the next agent"
        onPress={(note) => client.boards.reject(board.id, { bundle: number, commit: head, note })}
      >
        Reject
      </CommandButton>
    </div>
  );
}

/** The bundle's commits and files. A large bundle records only some of them, along with their full counts. */
function BundleChanges({ bundle: { contents, state, base, head, branch } }: { bundle: BoardBundle }): ReactNode {
  const { commits = [], files = [], commitCount = 0, fileCount = 0 } = contents ?? {};
  const summary = contents ? `${formatCount(commitCount, 'commit')}, ${formatCount(fileCount, 'file')}` : 'Its changes';
  return (
    <details className="bundle-contents">
      <summary>{summary}</summary>
      <ul aria-label="Commits">
        {commits.map(({ commit, author, subject }) => (
          <li key={commit}>
            <code>{formatCommit(commit, 'short')}</code> {subject} <small>{author}</small>
          </li>
        ))}
        <OmittedCount count={commitCount - commits.length} noun="commit" />
      </ul>
      <ul aria-label="Files">
        {files.map(({ path, added, removed }, index) => (
          <li key={index}>
            {path} <small>{added === null ? 'binary' : `+${added} −${removed}`}</small>
          </li>
        ))}
        <OmittedCount count={fileCount - files.length} noun="file" />
      </ul>
      <p className="muted">
        For the whole change,{state === 'open' && ` fetch ${branch} and`} run{' '}
        <code>
          git diff {formatCommit(base, 'long')}...{formatCommit(head, 'long')}
        </code>
      </p>
    </details>
  );
}

function OmittedCount({ count, noun }: { count: number; noun: string }): ReactNode {
  return count > 0 && <li className="muted">and {formatCount(count, `more ${noun}`)}</li>;
}
