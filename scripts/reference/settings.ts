import { z } from 'zod';
import { Settings } from '../../libs/service/src/settings.js';
import { code, paragraphs, table } from './markdown.js';

const INTRODUCTION = `# Settings

\`wakeline serve\` and \`wakeline dev\` read these variables when they start, and exit with a message that names any bad ones.
An empty variable counts as unset. An unknown variable that starts with \`WAKELINE_\` gets a warning.`;

const SEE_ALSO = `The CLI and the SDK read the NATS credentials and certificates too. [Access](../operations/access.md) explains tokens and rules,
[Providers](providers.md#variables) the variables for models and proxies, and [Monitoring](../operations/monitoring.md#traces) the \`OTEL_*\` variables.
The settings that an admin changes while Wakeline runs are those [of a pool](turns.md#settings-of-a-pool).`;

/** The reference page of the services' variables, from their schema. */
export function settingsPage(): string {
  const { properties = {} } = z.toJSONSchema(Settings, { io: 'input' });
  const variables = Object.entries(properties as Record<string, { default?: string; description: string }>);
  const rows = variables.map(([name, { default: fallback, description }]) => [
    code(name),
    fallback ? code(fallback) : '',
    description,
  ]);
  return paragraphs(INTRODUCTION, table(['Variable', 'Default', 'Meaning'], rows), SEE_ALSO);
}
