import type { Permission } from '@wakeline/domain';

/** A function that a conversation's model can ask to have run. It is either built in, or offered by an MCP server. */
export interface Tool {
  name: string;
  description: string;
  /** The JSON Schema of the tool's input. */
  parameters: Record<string, unknown>;
  /** The permission that a conversation needs to use the tool. */
  permission: Permission;
  /** Whether running a call twice does no more than running it once, so that an interrupted call may be run again. */
  isIdempotent: boolean;
  /**
   * Returns the text for the model. The message of an error that this throws goes to the model as the call's failure.
   */
  run(input: unknown, context: ToolContext): Promise<string>;
}

export interface ToolContext {
  signal: AbortSignal;
  /** The id of the lease on the turn that calls the tool. */
  lease: string;
}
