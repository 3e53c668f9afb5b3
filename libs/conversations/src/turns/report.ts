import type { conversation } from '@wakeline/domain';
import type { z } from 'zod';

export type Report = Omit<z.input<typeof conversation.commands.finish.input>, 'lease' | 'text' | 'written'>;
