import { apiPage } from './api.js';
import { cliPage } from './cli.js';
import { eventsPage } from './events.js';
import { limitsPage } from './limits.js';
import { settingsPage } from './settings.js';

const NOTICE = '<!-- `npm run generate` writes this page from the source. -->';

/** The text of each generated page of the manual, by its path. */
export function referencePages(): Record<string, string> {
  const pages = {
    api: apiPage(),
    cli: cliPage(),
    events: eventsPage(),
    limits: limitsPage(),
    settings: settingsPage(),
  };
  return Object.fromEntries(
    Object.entries(pages).map(([name, text]) => [`docs/reference/${name}.md`, `${NOTICE}\n\n${text}\n`]),
  );
}
