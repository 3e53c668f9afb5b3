import type { ReactNode } from 'react';
import type { BoardBundle } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { Ago, Card, Code, Empty } from '../ui/parts.js';
import { LATEST, type Board } from './contents.js';

/** A half's group is the bundle that was first split, a colon, and a letter for each split. */
function pathOf({ bundle, group }: BoardBundle): string {
  return group ?? `${bundle}:`;
}

export function Bundles({ board: { id, forge }, bundles }: Board): ReactNode {
  const latest = bundles.slice(-LATEST);
  const parentOf = ({ group, bundle }: BoardBundle): BoardBundle | undefined =>
    latest.findLast((one) => one.state === 'split' && one.bundle < bundle && pathOf(one) === group?.slice(0, -1));
  const tree = (parent?: BoardBundle): ReactNode => {
    const level = latest.filter((one) => parentOf(one) === parent);
    return (
      level.length > 0 && (
        <ul className={parent ? 'halves' : 'rows'}>
          {(parent ? level : level.reverse()).map((one) => {
            const { bundle, state, items, waitsFor, pull, head, failure, since } = one;
            return (
              <li key={bundle}>
                <div className="bundle">
                  <strong>Bundle {bundle}</strong>
                  <Badge state={state} />
                  <span className="muted">
                    {items.map((item) => `#${item}`).join(' ')}
                    {pull && ` · pull request ${pull}`}
                    {state === 'open' && waitsFor && ` · waits for ${waitsFor}`} · <Ago time={since} />
                  </span>
                  {state === 'open' && waitsFor === 'approval' && forge === 'git' && one.approved !== head && (
                    <Action className="primary" run={() => client.boards.approve(id, { bundle, commit: head })}>
                      Approve {head.slice(0, 7)}
                    </Action>
                  )}
                </div>
                {failure && (
                  <details>
                    <summary className="bad">{state === 'split' ? 'Its check failed' : 'Why it went back'}</summary>
                    <Code>{failure}</Code>
                  </details>
                )}
                {tree(one)}
              </li>
            );
          })}
        </ul>
      )
    );
  };
  return (
    <Card title="Bundles">
      {tree() || <Empty command={`wakeline bundle --board ${id} --check "npm test"`}>Nothing is bundled yet.</Empty>}
    </Card>
  );
}
