import { useState, type ReactNode } from 'react';
import type { Role } from 'wakeline/browser';
import { client } from '../api/client.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { Callout } from '../ui/callout.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { CodeBlock } from '../ui/text.js';

const ROLES: Role[] = ['viewer', 'operator', 'admin', 'worker', 'agent'];
const INITIAL_VALUES = { id: '', role: 'viewer', expiresIn: '90d', owner: '', agent: '', sha256: '' };

interface CreatedToken {
  id: string;
  /**
   * The server gives the secret only in its first reply.
   * This is null if that reply was lost, or if the admin supplied a hash.
   */
  secret: string | null;
  /** Whether the admin generated the secret, and gave the server only its hash. */
  isFromHash: boolean;
}

/**
 * The form that creates an access token.
 * It shows each new secret until the person leaves the page, and stores no secret.
 */
export function CreateTokenForm(): ReactNode {
  const draft = useFormDraft('new-token', INITIAL_VALUES);
  const [createdTokens, setCreatedTokens] = useState<CreatedToken[]>([]);
  const submit = async (readField: FieldReader): Promise<void> => {
    const token = await createToken(readField);
    setCreatedTokens((earlierTokens) => [...earlierTokens, token]);
  };

  return (
    <DraftForm requires="token.create" label="Create a token" draft={draft} onSubmit={submit}>
      <div className="fields">
        <Field label="Token id" required {...draft.inputProps('id')} />
        <Field label="Role">
          <select {...draft.inputProps('role')}>
            {ROLES.map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </Field>
        <Field label="Lasts" placeholder="12h, 30d or never" required {...draft.inputProps('expiresIn')} />
        <Field label="Owner" placeholder="The token's id" {...draft.inputProps('owner')} />
        {draft.values.role === 'agent' && (
          <Field label="The agent that it acts as" placeholder="The token's id" {...draft.inputProps('agent')} />
        )}
      </div>
      <small>Chats belong to an owner. To replace a token and keep its chats, give the new one the same owner.</small>
      <details open={draft.values.sha256 !== '' || undefined}>
        <summary>Use a token that you generated yourself</summary>
        <Field label="Its SHA-256 hash" {...draft.inputProps('sha256')} />
      </details>
      <button>Create a token</button>
      {createdTokens.map((token) => (
        <CreatedTokenCallout key={token.id} token={token} />
      ))}
    </DraftForm>
  );
}

async function createToken(readField: FieldReader): Promise<CreatedToken> {
  const id = readField('id');
  const sha256 = readField('sha256') || undefined;
  const { token: secret } = await client.tokens.create(id, {
    role: readField('role') as Role,
    expiresIn: readField('expiresIn'),
    owner: readField('owner') || undefined,
    agent: readField('agent') || undefined,
    sha256,
  });
  return { id, secret, isFromHash: sha256 !== undefined };
}

function CreatedTokenCallout({ token: { id, secret, isFromHash } }: { token: CreatedToken }): ReactNode {
  if (secret) {
    return (
      <Callout tone="good">
        This is {id}. Copy it now, as it is never shown again.
        <CodeBlock>{secret}</CodeBlock>
      </Callout>
    );
  }
  if (isFromHash) return <Callout tone="good">{id} was created.</Callout>;
  return (
    <Callout tone="bad">
      {id} was created, but the reply that had its text was lost. Revoke it, and create another.
    </Callout>
  );
}
