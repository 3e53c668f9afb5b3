// The entry point of the dashboard, the web page that the gateway serves.

// This import must come first, before any module creates a zod schema.
import './disable-zod-eval.js';
import './styles/base.css';
import './styles/shell.css';
import './styles/components.css';
import './styles/audit.css';
import './styles/fleet.css';
import './styles/runs.css';
import './styles/boards.css';
import './styles/conversations.css';
import './styles/spend.css';
import './styles/settings.css';
import { createRoot } from 'react-dom/client';
import { startSession } from './api/session.js';
import { App } from './app.js';

void startSession();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
