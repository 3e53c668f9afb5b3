import { abilitiesOf, quote, TOOLS, validate, type ConversationSummary, type ToolName } from '@wakeline/domain';
import { pages, type Client } from '@wakeline/sdk';
import { runCommand, type Secrets } from '@wakeline/worker';
import { z } from 'zod';
import type { Tool, ToolContext } from './tool.js';
import type { Workspace } from './workspace.js';

const FOUND = 20;

function tool<Name extends ToolName>(
  name: Name,
  run: (input: z.output<(typeof TOOLS)[Name]['input']>, context: ToolContext) => Promise<string>,
): Tool {
  const { input, permission, description } = TOOLS[name];
  const { $schema: _, ...parameters } = z.toJSONSchema(input, { io: 'input' });
  return {
    ...{ name, description, parameters, permission, repeatable: permission !== 'execute' },
    run: (given, context) => run(validate(input, given) as Parameters<typeof run>[0], context),
  };
}

export function fileTools(workspace: Workspace): Tool[] {
  return [
    tool('list_files', ({ path }) => workspace.list(path)),
    tool('read_file', ({ path, offset }) => workspace.read(path, offset)),
    tool('write_file', ({ path, content }) => workspace.write(path, content)),
  ];
}

export function programTool(workspace: Workspace, programs: readonly string[], secrets: () => Secrets): Tool {
  const all = programs.join(', ');
  const made = tool('run_program', async ({ program, args }, { signal }) => {
    if (!programs.includes(program)) throw new Error(`${quote(program)} may not be run; the programs are ${all}`);
    const running = { cwd: await workspace.make(), env: secrets().environment([]), timeoutMs: Infinity, signal };
    const { failure, output } = await runCommand([program, ...args], running);
    if (failure) throw new Error(`${program} failed: ${failure}\n\n${output}`.trim());
    return output;
  });
  return { ...made, description: `${made.description}. The programs are ${all}` };
}

export function messageTools(client: Client, { id, owner }: { id: string; owner: string }): Tool[] {
  return [
    tool('find_agents', async ({ capability }, { signal }) => {
      const found: object[] = [];
      for await (const page of pages<ConversationSummary>(
        client,
        'conversation',
        'list',
        { owner, capability, limit: 2 * FOUND },
        { signal },
      )) {
        for (const other of page.filter((one) => one.id !== id && !one.serves)) {
          if (found.length === FOUND)
            return `${JSON.stringify(found)}\n[There are more. Name a capability to find others]`;
          const about = other.capabilities.flatMap(({ description }) => description ?? []);
          found.push({ id: other.id, can: abilitiesOf(other), about });
        }
      }
      return JSON.stringify(found);
    }),
    tool('send_message', async (input, { signal, lease }) => {
      await client.conversations.tell(id, { ...input, lease }, { signal });
      return `${input.to} has the message. Its answer will come as a new message, once this turn has ended`;
    }),
  ];
}
