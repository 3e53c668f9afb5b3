// Prints docs/settings.md, from the settings' schema.
import { Settings } from '@wakeline/service';
import { format, resolveConfig } from 'prettier';
import { z } from 'zod';

const { properties = {} } = z.toJSONSchema(Settings, { io: 'input' });
const rows = Object.entries(properties as Record<string, { default?: string; description: string }>).map(
  ([name, { default: value, description }]) => `| \`${name}\` | ${value ? `\`${value}\`` : ''} | ${description} |`,
);
const page = `<!-- Made from libs/service/src/settings.ts by \`npm run docs\`. -->

# Settings

\`wakeline serve\` and \`wakeline dev\` check these at start, and exit with a message that names the bad ones. An empty
variable counts as unset. One that starts with \`WAKELINE_\` and is unknown gets a warning.

| Variable | Default | Is |
| - | - | - |
${rows.join('\n')}

The CLI and the SDK read the NATS credentials and certificates too. [Access](access.md) explains tokens and rules,
[Providers](providers.md#variables) the variables for models and proxies, and
[Telemetry](telemetry.md) the \`OTEL_*\` variables.
`;
process.stdout.write(await format(page, { ...(await resolveConfig('docs/settings.md')), parser: 'markdown' }));
