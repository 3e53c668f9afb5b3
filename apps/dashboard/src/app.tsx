import { Component, lazy, Suspense, useEffect, useRef, useState, type ComponentType, type ReactNode } from 'react';
import { AgentsPage } from './agent/page.js';
import { AuditPage } from './audit/page.js';
import { BoardsPage } from './boards/page.js';
import { FleetPage } from './fleet/page.js';
import { useCell } from './live/cell.js';
import { behind } from './live/load.js';
import { useKnownMoment } from './live/position.js';
import { href, useRoute, type Route } from './live/route.js';
import { session, signOut } from './live/session.js';
import logo from './logo.svg';
import { RunsPage } from './runs/list.js';
import { SettingsPage } from './settings/page.js';
import { hasToken } from './sign-in/credentials.js';
import { SignIn } from './sign-in/page.js';
import { TimeBar } from './time-bar.js';
import { Confirmation } from './ui/confirmation.js';
import { Notices } from './ui/notices.js';
import { Callout, Empty, Head, Show } from './ui/parts.js';

const THEME = 'wakeline.theme';
// Markdown is most of its weight, which the fleet should not wait for.
const TalkPage = lazy(() => import('./conversations/page.js'));

/** Each entry's first path is its link, and the others are the pages under it. */
const SECTIONS: [name: string, pages: Record<string, ComponentType>][] = [
  ['Fleet', { '': FleetPage, agents: AgentsPage }],
  ['Runs', { runs: RunsPage }],
  ['Boards', { boards: BoardsPage }],
  ['Conversations', { conversations: TalkPage, personas: TalkPage, feedback: TalkPage, projects: TalkPage }],
  ['Audit', { audit: AuditPage }],
  ['Settings', { settings: SettingsPage }],
];

export function App(): ReactNode {
  const now = useCell(session);
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? 'system');
  useEffect(() => {
    localStorage.setItem(THEME, theme);
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  if (now.state === 'signed-out') return <SignIn error={now.error} />;
  if (now.state === 'connecting') return <main className="alone loading">{now.error ?? 'Connecting…'}</main>;
  return (
    <Shell>
      <select aria-label="Theme" value={theme} onChange={({ target }) => setTheme(target.value)}>
        <option value="system">Auto theme</option>
        <option value="light">Light</option>
        <option value="dark">Dark</option>
      </select>
      {hasToken() && (
        <>
          <small className="caller">{`${now.identity.name}, ${now.identity.role}`}</small>
          <button onClick={signOut}>Sign out</button>
        </>
      )}
    </Shell>
  );
}

function Shell({ children }: { children: ReactNode }): ReactNode {
  const route = useRoute();
  const { page, id, params } = route;
  const outdated = useCell(behind) > 0;
  const moment = useKnownMoment();
  const main = useRef<HTMLElement>(null);
  const section = SECTIONS.find(([, pages]) => Object.hasOwn(pages, page));
  const Page = section?.[1][page] ?? NoPage;
  useEffect(() => {
    scrollTo(0, 0);
    // The link that led here may be gone, and the keyboard's place with it.
    if (document.activeElement === document.body && history.length > 1) main.current?.focus({ preventScroll: true });
  }, [page, id]);
  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);
  return (
    <div className={`shell ${params.at ? 'past' : ''}`}>
      <header>
        <button className="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <a className="brand" href={href('')}>
          <img src={logo} alt="" /> Wakeline
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(([name, pages]) => (
            <a key={name} href={href(Object.keys(pages)[0] ?? '')} aria-current={name === section?.[0] && 'page'}>
              {name}
            </a>
          ))}
        </nav>
        <div className="actions">{children}</div>
      </header>
      <TimeBar />
      <main ref={main} tabIndex={-1} inert={outdated}>
        <Guard key={page} route={route}>
          <Suspense fallback={<p className="loading">Loading…</p>}>
            <Show of={moment}>{() => <Page key={route.position} />}</Show>
          </Suspense>
        </Guard>
      </main>
      <Confirmation />
      <Notices />
    </div>
  );
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || (event.target as Element).closest('input, textarea, select')) return;
  event.preventDefault();
  document.querySelector<HTMLElement>('input[type=search]')?.focus();
}

function NoPage(): ReactNode {
  return (
    <>
      <Head title="No such page" />
      <Empty>Choose one from the menu.</Empty>
    </>
  );
}

/** One page's fault leaves the others within reach. After an upgrade, the old release's files are gone too. */
class Guard extends Component<{ route: Route; children: ReactNode }, { error?: Error | undefined }> {
  override state: { error?: Error | undefined } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override componentDidUpdate({ route }: { route: Route }): void {
    if (this.state.error && route !== this.props.route) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Callout tone="bad">This page failed; try a reload. {error.message}</Callout> : this.props.children;
  }
}
