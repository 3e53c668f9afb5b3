import type { ReactNode } from 'react';
import { FeedbackTab } from '../modes/feedback-tab.js';
import { PersonasTab } from '../modes/personas-tab.js';
import { ProjectsTab } from '../modes/projects-tab.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { capitalize } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { ChatsTab } from './chats-tab.js';

/** The tabs, by the first segment of their path. */
const TABS = { conversations: ChatsTab, personas: PersonasTab, feedback: FeedbackTab, projects: ProjectsTab };

/**
 * The "Conversations" entry of the main menu: a heading with tabs, and the tab that the address names.
 * The shell loads it on demand.
 */
export default function ConversationsSection(): ReactNode {
  const { page, id } = useRoute();
  const Tab = TABS[page as keyof typeof TABS];
  const tabLinks = (
    <nav className="tabs" aria-label="Modes">
      {Object.keys(TABS).map((path) => (
        <a key={path} href={hrefTo(path)} aria-current={path === page && 'page'}>
          {path === 'conversations' ? 'Chats' : capitalize(path)}
        </a>
      ))}
    </nav>
  );
  return (
    <>
      <PageHead title="Conversations" afterTitle={tabLinks}>
        {id && (
          <IfPermitted requires="conversation.create">
            <a className="button" href={hrefTo(page)}>
              New
            </a>
          </IfPermitted>
        )}
      </PageHead>
      <Tab />
    </>
  );
}
