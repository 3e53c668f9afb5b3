import type { conversation } from '@wakeline/domain';
import type { z } from 'zod';

/**
 * What a worker reports about a model call in the command `finish`: the outcome, the tokens used, and any tool calls or
 * error. A turn fills it in as it goes. `ReplySaver` adds the lease and the reply's text.
 */
export type TurnReport = Omit<z.input<typeof conversation.commands.finish.input>, 'lease' | 'text' | 'written'>;
