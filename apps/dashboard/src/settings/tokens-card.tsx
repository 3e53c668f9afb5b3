import type { ReactNode } from 'react';
import { readAll, type TokenSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime, useShownTimeMs } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatTime } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { CreateTokenForm } from './create-token-form.js';

/** The settings page's list of access tokens, where an admin can revoke a token or create one. */
export function TokensCard(): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'token' }, [], (freshness) =>
    readAll<TokenSummary>(client, 'token', 'list', { ...freshness, at }),
  );
  return (
    <Card title="Tokens">
      <WhenLoaded query={query}>{({ items }) => <TokenList tokens={items} />}</WhenLoaded>
      <CreateTokenForm />
    </Card>
  );
}

function TokenList({ tokens }: { tokens: TokenSummary[] }): ReactNode {
  if (tokens.length === 0) {
    return <EmptyState cliCommand="wakeline token create ci --role operator">There are no tokens yet.</EmptyState>;
  }
  return (
    <Paged items={tokens}>
      {(shownTokens) => (
        <ul className="rows tokens" aria-label="All tokens">
          {shownTokens.map((token) => (
            <TokenRow key={token.id} token={token} />
          ))}
        </ul>
      )}
    </Paged>
  );
}

function TokenRow({ token }: { token: TokenSummary }): ReactNode {
  const { id, owner, role, agent, expiresAt } = token;
  const shownTimeMs = useShownTimeMs();
  // No event marks an expiry, so the status that was loaded can be out of date.
  const hasExpired = Date.parse(expiresAt ?? '') <= shownTimeMs;
  const status = token.status === 'active' && hasExpired ? 'expired' : token.status;
  const details = [agent ? `agent ${agent}` : role, `owner ${owner}`, describeEndOfLife(token, hasExpired)];

  return (
    <li>
      <div>
        <a href={hrefTo('audit', { kind: 'token', id })}>{id}</a> <Badge state={status} />
        <small>{details.join(' · ')}</small>
      </div>
      {status === 'active' && (
        <CommandButton
          requires="token.revoke"
          className="danger"
          aria-label={`Revoke ${id}`}
          confirmText={`Revoke ${id} for good? Whoever uses it is signed out at once.`}
          noteLabel="Reason"
          onPress={(reason) => client.tokens.revoke(id, { reason })}
        >
          Revoke
        </CommandButton>
      )}
    </li>
  );
}

function describeEndOfLife({ expiresAt, revokedAt }: TokenSummary, hasExpired: boolean): string {
  if (revokedAt) return `revoked ${formatTime(revokedAt)}`;
  if (!expiresAt) return 'never expires';
  return `${hasExpired ? 'expired' : 'expires'} ${formatTime(expiresAt)}`;
}
