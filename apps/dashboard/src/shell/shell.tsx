import { lazy, Suspense, useEffect, useRef, type ComponentType, type ReactNode } from 'react';
import { AgentsSection } from '../agent/section.js';
import { staleQueryCount } from '../api/stale-queries.js';
import { AuditPage } from '../audit/page.js';
import { BoardsSection } from '../boards/section.js';
import { FleetPage } from '../fleet/page.js';
import logo from '../logo.svg';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { useResolvedMoment } from '../routing/use-resolved-moment.js';
import { RunsSection } from '../runs/section.js';
import { SchedulesSection } from '../schedules/section.js';
import { SettingsPage } from '../settings/page.js';
import { SpendPage } from '../spend/page.js';
import { BudgetsSection, CallsSection, PricesSection } from '../spend/section.js';
import { useStore } from '../state/store.js';
import { ConfirmationHost } from '../ui/confirmation.js';
import { EmptyState } from '../ui/empty-state.js';
import { PageHead } from '../ui/page-head.js';
import { Toasts } from '../ui/toasts.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { PageErrorBoundary } from './page-error-boundary.js';
import { TimeBar } from './time-bar.js';

// These pages are loaded on demand. Most of their size is the Markdown renderer, which other pages should not wait for.
const ConversationsSection = lazy(() => import('../conversations/section.js'));

/** One entry of the main menu. */
interface Section {
  name: string;
  /** The section's pages, by the first segment of their path. The menu links to the first page. */
  pages: Record<string, ComponentType>;
}

const SECTIONS: Section[] = [
  { name: 'Fleet', pages: { '': FleetPage, agents: AgentsSection } },
  { name: 'Runs', pages: { runs: RunsSection, schedules: SchedulesSection } },
  { name: 'Boards', pages: { boards: BoardsSection } },
  {
    name: 'Conversations',
    pages: {
      conversations: ConversationsSection,
      personas: ConversationsSection,
      feedback: ConversationsSection,
      projects: ConversationsSection,
    },
  },
  { name: 'Spend', pages: { spend: SpendPage, calls: CallsSection, budgets: BudgetsSection, prices: PricesSection } },
  { name: 'Audit', pages: { audit: AuditPage } },
  { name: 'Settings', pages: { settings: SettingsPage } },
];

/** The frame of a signed-in session: the menu, the time bar, the page that the address names, dialogs and toasts. */
export function Shell({ headerActions }: { headerActions: ReactNode }): ReactNode {
  const route = useRoute();
  const { page, id, params } = route;
  const isShowingStaleData = useStore(staleQueryCount) > 0;
  const resolvedMoment = useResolvedMoment();
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    scrollTo(0, 0);
    // The link that led to this page may have been removed, which loses the keyboard's focus.
    const hasLostFocus = document.activeElement === document.body && history.length > 1;
    if (hasLostFocus) main.current?.focus({ preventScroll: true });
  }, [page, id]);
  useEffect(() => {
    addEventListener('keydown', focusSearchOnSlash);
    return () => removeEventListener('keydown', focusSearchOnSlash);
  }, []);

  const section = SECTIONS.find(({ pages }) => Object.hasOwn(pages, page));
  const Page = section?.pages[page] ?? NotFoundPage;
  return (
    <div className={`shell ${params.at ? 'past' : ''}`}>
      <header>
        <button className="skip-link" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <a className="brand" href={hrefTo('')}>
          <img src={logo} alt="" /> Wakeline
        </a>
        <Menu current={section} />
        <div className="actions">{headerActions}</div>
      </header>
      <TimeBar />
      <main ref={main} tabIndex={-1} inert={isShowingStaleData}>
        <PageErrorBoundary key={page} route={route}>
          <Suspense fallback={<p className="loading">Loading…</p>}>
            {/* Queries restart only when the shown time changes. Two positions can share a time, hence the key. */}
            <WhenLoaded query={resolvedMoment}>{() => <Page key={route.position} />}</WhenLoaded>
          </Suspense>
        </PageErrorBoundary>
      </main>
      <ConfirmationHost />
      <Toasts />
    </div>
  );
}

function Menu({ current }: { current: Section | undefined }): ReactNode {
  return (
    <nav aria-label="Sections">
      {SECTIONS.map(({ name, pages }) => (
        <a key={name} href={hrefTo(Object.keys(pages)[0] ?? '')} aria-current={name === current?.name && 'page'}>
          {name}
        </a>
      ))}
    </nav>
  );
}

function focusSearchOnSlash(event: KeyboardEvent): void {
  if (event.key !== '/') return;
  const isTyping = (event.target as Element).closest('input, textarea, select') !== null;
  if (isTyping) return;

  event.preventDefault();
  document.querySelector<HTMLElement>('input[type=search]')?.focus();
}

function NotFoundPage(): ReactNode {
  return (
    <>
      <PageHead title="No such page" />
      <EmptyState>Choose one from the menu.</EmptyState>
    </>
  );
}
