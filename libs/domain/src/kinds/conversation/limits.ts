/** The limits on a conversation's inputs and state. Workers and the CLI read them too, to stay within them. */
export const CONVERSATION_LIMITS = {
  tags: 32,
  tagChars: 64,
  /** The images in one message. */
  images: 16,
  /** The files in one message. */
  files: 32,
  /** The turn that is being answered, and the turns that are queued behind it. */
  openTurns: 32,
  /** The agents that an imported record may name. */
  participatingAgents: 32,
  /** The messages in one `import` command. A longer record is imported in parts. */
  importedMessages: 1000,
  /** The tool calls in one imported message. */
  importedCalls: 128,
  /** One streamed chunk of a reply. */
  chunkChars: 32 * 1024,
  replyChars: 2 * 1024 * 1024,
  /** All of a conversation's capabilities, as JSON. */
  capabilityBytes: 16 * 1024,
  /** The MCP tools that need any one permission. */
  mcpTools: 512,
  /** A message from one conversation's agent to another's. */
  agentMessageChars: 16_384,
  /** The tool calls in one reply of a model. */
  calls: 16,
  /** All the tool calls in one reply, as JSON. */
  callBytes: 192 * 1024,
  /** How often a model may ask for tools in one turn. */
  steps: 50,
  /** The result of one tool call. */
  resultChars: 64_000,
} as const;
