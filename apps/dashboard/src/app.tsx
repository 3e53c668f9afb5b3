import { useEffect, useState, type ReactNode } from 'react';
import { sessionStore, signOut } from './api/session.js';
import { Shell } from './shell/shell.js';
import { hasToken } from './sign-in/credentials.js';
import { SignInPage } from './sign-in/page.js';
import { useStore } from './state/store.js';

const THEME_STORAGE_KEY = 'wakeline.theme';

/** The dashboard's root. It applies the colour theme, and shows the sign-in page until a session is open. */
export function App(): ReactNode {
  const session = useStore(sessionStore);
  const [theme, setTheme] = useState(localStorage.getItem(THEME_STORAGE_KEY) ?? 'system');
  useEffect(() => {
    localStorage.setItem(THEME_STORAGE_KEY, theme);
    document.documentElement.dataset.theme = theme;
  }, [theme]);

  if (session.state === 'signed-out') return <SignInPage error={session.error} />;
  if (session.state === 'connecting') return <main className="centered loading">{session.error ?? 'Connecting…'}</main>;

  const headerActions = (
    <>
      <select aria-label="Theme" value={theme} onChange={({ target }) => setTheme(target.value)}>
        <option value="system">Auto theme</option>
        <option value="light">Light</option>
        <option value="dark">Dark</option>
      </select>
      {hasToken() && (
        <>
          <small className="caller">{`${session.identity.name}, ${session.identity.role}`}</small>
          <button onClick={signOut}>Sign out</button>
        </>
      )}
    </>
  );
  return <Shell headerActions={headerActions} />;
}
