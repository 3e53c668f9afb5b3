import { call, coversModel, formatCount, formatUsd, WakelineError, type CallSummary } from '@wakeline/domain';
import { pages } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson } from '../output.js';

/** `wakeline price backdate`: corrects each ended call that a price covers. It is safe to repeat. */
export async function backdatePrice(id: string, range: object, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const { model, state } = await client.prices.get(id);
  if (state === 'removed') throw new WakelineError('conflict', `The price ${id} was removed; set it again first`);

  let corrected = 0;
  let differenceUsd = 0;
  const filter = model.endsWith('*') ? range : { ...range, model };
  for await (const calls of pages<CallSummary>(client, call.name, 'list', filter)) {
    for (const before of calls.filter((other) => other.outcome !== null && coversModel(model, other.model))) {
      const { event, entity: after } = await client.calls.correct(before.id);
      if (!event) continue;
      corrected++;
      differenceUsd += (after.costUsd ?? 0) - (before.costUsd ?? 0);
    }
  }

  if (flags.json) return printJson({ corrected, differenceUsd });
  console.log(`Corrected ${formatCount(corrected, 'call')}, by ${formatUsd(differenceUsd)} in all`);
}
