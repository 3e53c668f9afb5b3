import { useEffect, useState, type ReactNode } from 'react';
import { showSignInPage, signInWithToken } from '../api/session.js';
import logo from '../logo.svg';
import { AsyncButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { Field } from '../ui/field.js';
import { beginIssuerSignIn } from './code-flow.js';
import { listIssuers, type Issuer } from './issuer.js';

/** The page for a visitor who is signed out. It has a button for each OIDC issuer, and a field for pasting a token. */
export function SignInPage({ error }: { error: string | undefined }): ReactNode {
  const [issuers, setIssuers] = useState<Issuer[]>();
  useEffect(() => {
    listIssuers().then(setIssuers, ({ message }: Error) => {
      setIssuers([]);
      showSignInPage(`Only a token will do for now, since the issuers can't be listed: ${message}`);
    });
  }, []);
  if (!issuers) return <main className="centered loading">Connecting…</main>;

  const hasIssuers = issuers.length > 0;
  return (
    <main className="centered">
      <form className="card form" action={(data) => signInWithToken(data.get('token') as string)}>
        <h1 className="brand">
          <img src={logo} alt="" /> Sign in to Wakeline
        </h1>
        <div role="alert">{error && <Callout tone="bad">{error}</Callout>}</div>
        {issuers.map((issuer, index) => (
          <AsyncButton
            key={issuer.url}
            className="primary issuer"
            autoFocus={index === 0}
            onPress={() => signInWithIssuer(issuer)}
          >
            Sign in with {labelOf(issuer, issuers)}
          </AsyncButton>
        ))}
        {hasIssuers && <p className="muted">Or paste a token.</p>}
        <Field label="Token" name="token" type="password" required autoFocus={!hasIssuers} />
        <button className={hasIssuers ? undefined : 'primary'}>Sign in</button>
        <p className="muted">The token stays in this tab. An admin can create one for you:</p>
        <code>wakeline token create NAME --role operator</code>
      </form>
    </main>
  );
}

function signInWithIssuer(issuer: Issuer): Promise<void> {
  return beginIssuerSignIn(issuer).catch(({ message }: Error) => showSignInPage(message));
}

/**
 * An issuer's host. Several issuers may share a host, so where there are several, each label has the issuer's name too.
 */
function labelOf({ name, url }: Issuer, allIssuers: Issuer[]): string {
  const { host } = new URL(url);
  return name && allIssuers.length > 1 ? `${host} (${name})` : host;
}
