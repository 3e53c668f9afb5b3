// Runs the triage on a made-up help desk. Start a run with `wakeline run start triage-1 --workflow triage`.
import { Worker } from 'wakeline/worker';
import { triageWorkflows } from './workflows.mjs';

const TICKETS = [
  { id: 1, title: 'The export crashes' },
  { id: 2, title: 'How do I add a user?' },
  { id: 3, title: 'Great prices on watches' },
];

const desk = {
  fetchTickets: () => TICKETS,
  classify({ title }) {
    if (title.includes('crash')) return { label: 'bug', confidence: 0.9 };
    return title.endsWith('?') ? { label: 'question', confidence: 0.9 } : { label: 'spam', confidence: 0.5 };
  },
  post: (text) => console.log(text),
};

const worker = new Worker({ workflows: triageWorkflows(desk) });
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => worker.stop());
