import { useEffect, useState, type ReactNode } from 'react';
import { showSignIn, signIn } from '../live/session.js';
import logo from '../logo.svg';
import { Button, Field } from '../ui/actions.js';
import { Callout } from '../ui/parts.js';
import { leaveForIssuer } from './code-flow.js';
import { listIssuers, type Issuer } from './issuer.js';

export function SignIn({ error }: { error: string | undefined }): ReactNode {
  const [issuers, setIssuers] = useState<Issuer[]>();
  useEffect(() => {
    listIssuers().then(setIssuers, ({ message }: Error) => {
      setIssuers([]);
      showSignIn(`Only a token will do for now, since the issuers can't be listed: ${message}`);
    });
  }, []);
  if (!issuers) return <main className="alone loading">Connecting…</main>;
  const hasIssuers = issuers.length > 0;
  return (
    <main className="alone">
      <form className="card form" action={(data) => signIn(data.get('token') as string)}>
        <h1 className="brand">
          <img src={logo} alt="" /> Sign in to Wakeline
        </h1>
        <div role="alert">{error && <Callout tone="bad">{error}</Callout>}</div>
        {issuers.map((issuer, index) => (
          <Button key={issuer.url} className="primary issuer" autoFocus={index === 0} run={() => signInWith(issuer)}>
            Sign in with {labelOf(issuer, issuers)}
          </Button>
        ))}
        {hasIssuers && <p className="muted">Or paste a token.</p>}
        <Field label="Token" name="token" type="password" required autoFocus={!hasIssuers} />
        <button className={hasIssuers ? undefined : 'primary'}>Sign in</button>
        <p className="muted">It stays in this tab. An admin can make you one:</p>
        <code>wakeline token create NAME --role operator</code>
      </form>
    </main>
  );
}

function signInWith(issuer: Issuer): Promise<void> {
  return leaveForIssuer(issuer).catch(({ message }: Error) => showSignIn(message));
}

/** Several issuers may share a host, so then each shows its name too. */
function labelOf({ name, url }: Issuer, all: Issuer[]): string {
  const { host } = new URL(url);
  return name && all.length > 1 ? `${host} (${name})` : host;
}
