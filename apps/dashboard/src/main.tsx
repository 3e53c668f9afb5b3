import './no-eval.js';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/fleet.css';
import './styles/work.css';
import './styles/talk.css';
import './styles/settings.css';
import { createRoot } from 'react-dom/client';
import { App } from './app.js';
import { start } from './live/session.js';

void start();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
