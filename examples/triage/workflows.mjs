// A nightly triage of support tickets. It is an ordinary async function, and it survives a crash at any line.
import { workflow } from 'wakeline/worker';
import { z } from 'zod';

const Label = z.enum(['bug', 'question', 'spam']);
const MIN_CONFIDENCE = 0.8;

/** `desk` is the outside world. A test passes its own. */
export function triageWorkflows(desk) {
  const summarize = workflow('summarize', async (run, { labels, release }) => {
    const bugs = labels.filter((label) => label === 'bug').length;
    const summary = `${labels.length} tickets, of which ${bugs} are bugs, before release ${release.version}`;
    await run.step('post', ({ idempotencyKey }) => desk.post(summary, idempotencyKey));
    return summary;
  });

  async function labelTicket(run, ticket) {
    const guess = await run.step(`classify-${ticket.id}`, () => desk.classify(ticket), { retries: 3 });
    if (guess.confidence >= MIN_CONFIDENCE) return guess.label;
    return run.approval(`review-${ticket.id}`, {
      question: `What is "${ticket.title}"?`,
      schema: Label,
      timeout: '1d',
    });
  }

  const triage = workflow('triage', async (run) => {
    try {
      const tickets = await run.step('fetch', () => desk.fetchTickets(run.scheduledAt));
      const labels = await Promise.all(tickets.map((ticket) => labelTicket(run, ticket)));
      const release = await run.signal('deployed', { timeout: '1d' });
      return await run.child('summary', summarize, { labels, release });
    } catch (error) {
      await run.step('notify', ({ idempotencyKey }) =>
        desk.post(`The triage failed: ${error.message}`, idempotencyKey),
      );
      throw error;
    }
  });

  return [triage, summarize];
}
