import type { ReactNode } from 'react';
import { useAt } from '../live/route.js';
import { useHas } from '../live/session.js';
import { Callout, Head } from '../ui/parts.js';
import { Pool } from './pool.js';
import { Tokens } from './tokens.js';
import { Views } from './views.js';

export function SettingsPage(): ReactNode {
  const [isAdmin, at] = [useHas('admin'), useAt()];
  return (
    <>
      <Head title="Settings" />
      {!isAdmin && <Callout tone="none">Only an admin can change these, and see tokens and views.</Callout>}
      <div className="columns">
        <div>
          <Pool />
          {isAdmin && <Tokens />}
        </div>
        {isAdmin && !at && <Views />}
      </div>
    </>
  );
}
