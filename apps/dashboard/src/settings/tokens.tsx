import { useState, type ReactNode } from 'react';
import { readAll, type Role, type TokenSummary } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, Form, type Fields } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { clock } from '../ui/format.js';
import { Callout, Card, Code, Empty, Show, Table } from '../ui/parts.js';

const ROLES: Role[] = ['viewer', 'operator', 'admin', 'worker', 'agent'];

export function Tokens(): ReactNode {
  const at = useAt();
  const tokens = useLoad({ kind: 'token' }, [], (fresh) =>
    readAll<TokenSummary>(client, 'token', 'list', { ...fresh, at }),
  );
  const [made, setMade] = useState<string>();
  const make = async (field: Fields): Promise<void> => {
    const input = { role: field('role') as Role, expiresIn: field('expiresIn') };
    setMade((await client.tokens.create(field('id'), input)).token ?? undefined);
  };
  return (
    <Card title="Tokens">
      <Show of={tokens}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty command="wakeline token create ci --role operator">There are no tokens yet.</Empty>
          ) : (
            <Table label="Tokens" columns={['Token', 'Role', 'State', 'Expires', '']}>
              {items.map(({ id, owner, role, status, expiresAt }) => (
                <tr key={id}>
                  <td className="wide">
                    {id} {owner !== id && <small>of {owner}</small>}
                  </td>
                  <td>{role}</td>
                  <td>
                    <Badge state={status} />
                  </td>
                  <td className="figure">{expiresAt ? clock(expiresAt) : 'never'}</td>
                  <td>
                    {status === 'active' && (
                      <Action
                        need="admin"
                        className="danger"
                        aria-label={`Revoke ${id}`}
                        confirm={`Revoke ${id} for good?`}
                        run={() => client.tokens.revoke(id)}
                      >
                        Revoke
                      </Action>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Show>
      <Form need="admin" label="Make a token" submit={make}>
        <div className="fields">
          <Field label="Token id" name="id" required />
          <Field label="Role">
            <select name="role">
              {ROLES.map((role) => (
                <option key={role}>{role}</option>
              ))}
            </select>
          </Field>
          <Field label="Lasts" name="expiresIn" defaultValue="90d" required />
        </div>
        <button>Make a token</button>
        {made && (
          <Callout tone="good">
            Copy it now. It is never shown again.<Code>{made}</Code>
          </Callout>
        )}
      </Form>
    </Card>
  );
}
