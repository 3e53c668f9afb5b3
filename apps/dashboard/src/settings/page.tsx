import type { ReactNode } from 'react';
import { useRoleAllows } from '../api/permissions.js';
import { useIsPast } from '../routing/moment.js';
import { Callout } from '../ui/callout.js';
import { PageHead } from '../ui/page-head.js';
import { PoolSettingsCard } from './pool-settings-card.js';
import { RetentionCard } from './retention-card.js';
import { StorageCard } from './storage-card.js';
import { TokensCard } from './tokens-card.js';
import { ViewsCard } from './views-card.js';

/** The settings page: a pool's model settings, the retention rules and, for an admin, the tokens, views and storage. */
export function SettingsPage(): ReactNode {
  const isPast = useIsPast();
  const mayChangeSettings = useRoleAllows('settings.change');
  const mayListTokens = useRoleAllows('token.list');
  const mayReadViews = useRoleAllows('view.get');
  const mayReadStorage = useRoleAllows('storage.get');
  return (
    <>
      <PageHead title="Settings" />
      {!mayChangeSettings && (
        <Callout tone="neutral">Only an admin can change these, and see tokens and views.</Callout>
      )}
      <div className="columns">
        <div>
          <PoolSettingsCard />
          {mayListTokens && <TokensCard />}
        </div>
        {/* The status of views and of storage is not in the log, so it has no past. */}
        {!isPast && (
          <div>
            {mayReadViews && <ViewsCard />}
            {mayReadStorage && <StorageCard />}
            <RetentionCard />
          </div>
        )}
      </div>
    </>
  );
}
