import type { ReactNode } from 'react';
import { FleetPage } from '../fleet/page.js';
import { useRoute } from '../routing/route.js';
import { AgentPage } from './page.js';
import { RegisterAgentPage } from './profile.js';
import { RetiredAgentsPage } from './retired-page.js';

/** Chooses the page for an address under `#/agents`. */
export function AgentsSection(): ReactNode {
  const { id, params } = useRoute();
  if (id) return <AgentPage key={id} id={id} />;
  if (params.view === 'retired') return <RetiredAgentsPage />;
  if (params.view === 'new') return <RegisterAgentPage />;
  return <FleetPage />;
}
