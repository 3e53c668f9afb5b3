import type { ReactNode } from 'react';
import { useAt } from '../live/route.js';
import { useHas } from '../live/session.js';
import { Callout, Head } from '../ui/parts.js';
import { Pool } from './pool.js';
import { Tokens } from './tokens.js';
import { Views } from './views.js';

export function SettingsPage(): ReactNode {
  const at = useAt();
  const mayChange = useHas('settings.change');
  const seesTokens = useHas('token.list');
  const seesViews = useHas('view.get');
  return (
    <>
      <Head title="Settings" />
      {!mayChange && <Callout tone="none">Only an admin can change these, and see tokens and views.</Callout>}
      <div className="columns">
        <div>
          <Pool />
          {seesTokens && <Tokens />}
        </div>
        {seesViews && !at && <Views />}
      </div>
    </>
  );
}
