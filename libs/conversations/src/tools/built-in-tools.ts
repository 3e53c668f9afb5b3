// The implementations of the tools that Wakeline itself offers to a conversation's model. Their names, descriptions,
// inputs and permissions are declared in the domain's `BUILT_IN_TOOLS`.
import {
  searchableCapabilitiesOf,
  quote,
  BUILT_IN_TOOLS,
  validate,
  type ConversationSummary,
  type BuiltInToolName,
} from '@wakeline/domain';
import { pages, type Client } from '@wakeline/sdk';
import { runCommandLine, type Secrets } from '@wakeline/worker';
import { z } from 'zod';
import type { Tool, ToolContext } from './tool.js';
import type { Workspace } from './workspace.js';

const MAX_FOUND_AGENTS = 20;

type ConversationIdentity = Pick<ConversationSummary, 'id' | 'owner'>;

export function createFileTools(workspace: Workspace): Tool[] {
  return [
    createTool('list_files', ({ path }) => workspace.list(path)),
    createTool('read_file', ({ path, offset }) => workspace.read(path, offset)),
    createTool('write_file', ({ path, content }) => workspace.write(path, content)),
  ];
}

/** Creates the tool that runs one of the allowed programs in the workspace, without the worker's secrets. */
export function createProgramTool(
  workspace: Workspace,
  allowedPrograms: readonly string[],
  readSecrets: () => Secrets,
): Tool {
  const programList = allowedPrograms.join(', ');
  const tool = createTool('run_program', async ({ program, args }, { signal }) => {
    if (!allowedPrograms.includes(program)) {
      throw new Error(`${quote(program)} may not be run; the programs are ${programList}`);
    }

    const cwd = await workspace.ensureExists();
    // The list names the secrets that the program may have, so it gets none.
    const env = readSecrets().programEnvironment([]);
    // The signal carries the timeout that all tool calls have.
    const { failure, output } = await runCommandLine([program, ...args], { cwd, env, timeoutMs: Infinity, signal });
    if (failure) throw new Error(`${program} failed: ${failure}\n\n${output}`.trim());
    return output;
  });
  return { ...tool, description: `${tool.description}. The programs are ${programList}` };
}

/** Creates the tools with which a conversation's agent finds other conversations' agents, and sends them messages. */
export function createMessageTools(client: Client, conversation: ConversationIdentity): Tool[] {
  return [
    createTool('find_agents', ({ capability }, { signal }) => findAgents(client, conversation, capability, signal)),
    createTool('send_message', async (input, { signal, lease }) => {
      await client.conversations.tell(conversation.id, { ...input, lease }, { signal });
      return `${input.to} has the message. Its answer will come as a new message, once this turn has ended`;
    }),
  ];
}

/** Lists the same owner's other conversations, as JSON text for the model. */
async function findAgents(
  client: Client,
  { id, owner }: ConversationIdentity,
  capability: string | undefined,
  signal: AbortSignal,
): Promise<string> {
  const found: object[] = [];
  const query = { owner, capability, limit: 2 * MAX_FOUND_AGENTS };

  for await (const page of pages<ConversationSummary>(client, 'conversation', 'list', query, { signal })) {
    for (const other of page) {
      // A conversation that `serves` another entity is a writing task, and not an agent to talk to.
      if (other.id === id || other.serves) continue;
      if (found.length === MAX_FOUND_AGENTS) {
        return `${JSON.stringify(found)}\n[There are more. Name a capability to find others]`;
      }

      const descriptions = other.capabilities.flatMap(({ description }) => description ?? []);
      found.push({ id: other.id, can: searchableCapabilitiesOf(other), about: descriptions });
    }
  }
  return JSON.stringify(found);
}

/** Joins a tool's declaration to its implementation, which gets an input that has been validated. */
function createTool<Name extends BuiltInToolName>(
  name: Name,
  run: (input: z.output<(typeof BUILT_IN_TOOLS)[Name]['input']>, context: ToolContext) => Promise<string>,
): Tool {
  const { input: inputSchema, permission, description } = BUILT_IN_TOOLS[name];
  const { $schema: _, ...parameters } = z.toJSONSchema(inputSchema, { io: 'input' });
  return {
    name,
    description,
    parameters,
    permission,
    // Even `send_message` may run again, because lifecycle sends only one message for each tool call.
    isIdempotent: permission !== 'execute',
    run: (input, context) => run(validate(inputSchema, input) as Parameters<typeof run>[0], context),
  };
}
