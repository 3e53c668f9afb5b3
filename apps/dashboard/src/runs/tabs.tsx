import type { ReactNode } from 'react';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { capitalize } from '../ui/format.js';

/** Links the two lists that share the main menu's entry "Runs". */
export function RunTabs(): ReactNode {
  const { page } = useRoute();
  return (
    <nav className="tabs" aria-label="Runs and schedules">
      {['runs', 'schedules'].map((path) => (
        <a key={path} href={hrefTo(path)} aria-current={path === page && 'page'}>
          {capitalize(path)}
        </a>
      ))}
    </nav>
  );
}
