import type { Permission } from '@wakeline/domain';

export interface ToolContext {
  signal: AbortSignal;
  /** The lease of the turn that calls it. */
  lease: string;
}

export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
  permission: Permission;
  /** Running it twice does no more than running it once. */
  repeatable: boolean;
  /** What it throws goes to the model as the call's failure. */
  run(input: unknown, context: ToolContext): Promise<string>;
}
