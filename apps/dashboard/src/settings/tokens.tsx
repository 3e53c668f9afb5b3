import { useState, type ReactNode } from 'react';
import { readAll, type Role, type TokenSummary } from 'wakeline/browser';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { useLoad } from '../live/load.js';
import { href, useAt, useNowMs } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, type Fields } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { clock } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { Callout, Card, Code, Empty, Show } from '../ui/parts.js';

const ROLES: Role[] = ['viewer', 'operator', 'admin', 'worker', 'agent'];
const BLANK = { id: '', role: 'viewer', expiresIn: '90d', owner: '', agent: '', sha256: '' };

export function Tokens(): ReactNode {
  const at = useAt();
  const tokens = useLoad({ kind: 'token' }, [], (fresh) =>
    readAll<TokenSummary>(client, 'token', 'list', { ...fresh, at }),
  );
  return (
    <Card title="Tokens">
      <Show of={tokens}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty command="wakeline token create ci --role operator">There are no tokens yet.</Empty>
          ) : (
            <Paged items={items}>
              {(shown) => (
                <ul className="rows tokens" aria-label="All tokens">
                  {shown.map((token) => (
                    <Token key={token.id} {...token} />
                  ))}
                </ul>
              )}
            </Paged>
          )
        }
      </Show>
      <MakeToken />
    </Card>
  );
}

function Token({ id, owner, role, agent, status: loaded, expiresAt, revokedAt }: TokenSummary): ReactNode {
  // No event marks an expiry, so the status that was loaded can be out of date.
  const hasExpired = Date.parse(expiresAt ?? '') <= useNowMs();
  const status = loaded === 'active' && hasExpired ? 'expired' : loaded;
  const expiry = expiresAt ? `${hasExpired ? 'expired' : 'expires'} ${clock(expiresAt)}` : 'never expires';
  const facts = [agent ? `agent ${agent}` : role, `owner ${owner}`, revokedAt ? `revoked ${clock(revokedAt)}` : expiry];
  return (
    <li>
      <div>
        <a href={href('audit', { kind: 'token', id })}>{id}</a> <Badge state={status} />
        <small>{facts.join(' · ')}</small>
      </div>
      {status === 'active' && (
        <Action
          need="token.revoke"
          className="danger"
          aria-label={`Revoke ${id}`}
          confirm={`Revoke ${id} for good? Whoever uses it is signed out at once.`}
          note="Reason"
          run={(reason) => client.tokens.revoke(id, { reason })}
        >
          Revoke
        </Action>
      )}
    </li>
  );
}

function MakeToken(): ReactNode {
  const draft = useDraft('new-token', BLANK);
  const [made, setMade] = useState<{ id: string; token: string | null; isOwn: boolean }[]>([]);
  const make = async (field: Fields): Promise<void> => {
    const id = field('id');
    const [owner, agent, sha256] = ['owner', 'agent', 'sha256'].map((name) => field(name) || undefined);
    const input = { role: field('role') as Role, expiresIn: field('expiresIn'), owner, agent, sha256 };
    const { token } = await client.tokens.create(id, input);
    setMade((earlier) => [...earlier, { id, token, isOwn: sha256 !== undefined }]);
  };
  return (
    <DraftForm need="token.create" label="Make a token" draft={draft} submit={make}>
      <div className="fields">
        <Field label="Token id" required {...draft.text('id')} />
        <Field label="Role">
          <select {...draft.text('role')}>
            {ROLES.map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </Field>
        <Field label="Lasts" placeholder="12h, 30d or never" required {...draft.text('expiresIn')} />
        <Field label="Owner" placeholder="The token's id" {...draft.text('owner')} />
        {draft.values.role === 'agent' && (
          <Field label="The agent that it acts as" placeholder="The token's id" {...draft.text('agent')} />
        )}
      </div>
      <small>Chats belong to an owner. To replace a token and keep its chats, give the new one the same owner.</small>
      <details open={draft.values.sha256 !== '' || undefined}>
        <summary>Use a token that you made yourself</summary>
        <Field label="Its SHA-256 hash" {...draft.text('sha256')} />
      </details>
      <button>Make a token</button>
      {made.map(({ id, token, isOwn }) => (
        <Callout key={id} tone={token || isOwn ? 'good' : 'bad'}>
          {token && `This is ${id}. Copy it now, as it is never shown again.`}
          {token && <Code>{token}</Code>}
          {isOwn && `${id} is made.`}
          {!token && !isOwn && `${id} is made, but the reply that held its text was lost. Revoke it, and make another.`}
        </Callout>
      ))}
    </DraftForm>
  );
}
