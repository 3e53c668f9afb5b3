import type { ReactNode } from 'react';
import { signIn } from './live/session.js';
import logo from './logo.svg';
import { Field } from './ui/actions.js';
import { Callout } from './ui/parts.js';

export function SignIn({ error }: { error: string | undefined }): ReactNode {
  return (
    <main className="alone">
      <form className="card form" action={(data) => signIn(data.get('token') as string)}>
        <h1 className="brand">
          <img src={logo} alt="" /> Sign in to Wakeline
        </h1>
        <div role="alert">{error && <Callout tone="bad">{error}</Callout>}</div>
        <Field label="Token" name="token" type="password" required autoFocus />
        <button className="primary">Sign in</button>
        <p className="muted">It is kept in this tab alone. An admin can make you one:</p>
        <code>wakeline token create NAME --role operator</code>
      </form>
    </main>
  );
}
