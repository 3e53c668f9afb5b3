import { jsonBytes, LIMITS, MAX_PROFILE_BYTES, type Capability, type ConversationSummary } from '@wakeline/domain';
import type { Tool } from '../tools/tool.js';

const MAX_LISTED_TOOLS = 128;
/** Room for the other fields of an agent's profile, which are far smaller than this. */
const PROFILE_MARGIN_BYTES = 4096;

/**
 * The capabilities that a conversation's agent lists in the registry. The first is the conversation's mode, with the
 * tools that the agent may use. The others are the capabilities that the conversation's owner has declared.
 */
export function capabilitiesOf(
  { mode, capabilities }: Pick<ConversationSummary, 'mode' | 'capabilities'>,
  tools: readonly Tool[],
): Capability[] {
  const declaredCapabilities = capabilities.map(withNamesOnly);
  const listedTools = tools.slice(0, MAX_LISTED_TOOLS).map(({ name, description, parameters, permission }) => ({
    name,
    description: description.slice(0, LIMITS.textChars),
    parameters,
    permissions: [permission],
  }));

  const detailed = [modeCapabilityOf(mode, listedTools.length > 0 ? listedTools : undefined), ...declaredCapabilities];
  if (jsonBytes(detailed) + PROFILE_MARGIN_BYTES <= MAX_PROFILE_BYTES) return detailed;

  // The schemas of MCP servers' tools can be too large for a profile.
  const briefTools = listedTools.map(({ name, permissions }) => ({ name, permissions }));
  return [modeCapabilityOf(mode, briefTools), ...declaredCapabilities];
}

function modeCapabilityOf(mode: ConversationSummary['mode'], tools: Capability['tools']): Capability {
  return {
    name: mode,
    version: '1',
    description: `Answers the messages of a conversation in ${mode} mode`,
    modes: [mode],
    tools,
  };
}

/**
 * An agent's events are never erased, so the owner's own text is kept only in the conversation, which can be erased.
 */
function withNamesOnly({ name, version, modes, tools }: Capability): Capability {
  return { name, version, modes, tools: tools?.map((tool) => ({ name: tool.name })) };
}
