import { jsonBytes, LIMITS, MAX_PROFILE_BYTES, type Capability, type ConversationSummary } from '@wakeline/domain';
import type { Tool } from '../tools/tool.js';

const LISTED_TOOLS = 128;
/** The rest of a profile is far smaller than this. */
const MARGIN_BYTES = 4096;

/** Its mode with the tools that it may use, and then what its owner says that it can do. */
export function capabilitiesOf(
  { mode, capabilities }: Pick<ConversationSummary, 'mode' | 'capabilities'>,
  tools: readonly Tool[],
): Capability[] {
  const listed = tools.slice(0, LISTED_TOOLS).map(({ name, description, parameters, permission }) => ({
    name,
    description: description.slice(0, LIMITS.textChars),
    parameters,
    permissions: [permission],
  }));
  const withTools = (tools: Capability['tools']): Capability[] => [
    {
      name: mode,
      version: '1',
      description: `Answers the messages of a conversation in ${mode} mode`,
      modes: [mode],
      tools,
    },
    ...capabilities.map(withNamesOnly),
  ];
  const whole = withTools(listed.length > 0 ? listed : undefined);
  // Servers' schemas can outgrow a profile.
  return jsonBytes(whole) + MARGIN_BYTES <= MAX_PROFILE_BYTES
    ? whole
    : withTools(listed.map(({ name, permissions }) => ({ name, permissions })));
}

/** An agent's history is never erased, so the owner's own text stays in the conversation, which can be. */
function withNamesOnly({ name, version, modes, tools }: Capability): Capability {
  return { name, version, modes, tools: tools?.map((tool) => ({ name: tool.name })) };
}
