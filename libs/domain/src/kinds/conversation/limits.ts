/** The limits on a conversation's inputs and state. Workers and the CLI read them too, to stay within them. */
export const CONVERSATION_LIMITS = {
  /** @limit conversations A conversation's tags. */
  tags: 32,
  /** @limit conversations One tag. */
  tagChars: 64,
  /** @limit conversations The images in one message. */
  images: 16,
  /** @limit conversations The files in one message. */
  files: 32,
  /** @limit conversations The turn that is being answered and those queued behind it. A further message is refused as `queue_full`. */
  openTurns: 32,
  /** The agents that an imported record may name. */
  participatingAgents: 32,
  /** The messages in one `import` command. A longer record is imported in parts. */
  importedMessages: 1000,
  /** The tool calls in one imported message. */
  importedCalls: 128,
  /** One streamed chunk of a reply. */
  chunkChars: 32 * 1024,
  /** @limit conversations A reply, which is cut off there. A reply's reasoning and calls have the same limit, where the turn fails. */
  replyChars: 2 * 1024 * 1024,
  /** @limit conversations All of a conversation's capabilities, as JSON. */
  capabilityBytes: 16 * 1024,
  /** @limit tools The MCP tools that need any one permission. */
  mcpTools: 512,
  /** @limit conversations A message to another agent, which is cut off there. */
  agentMessageChars: 16_384,
  /** @limit tools The tool calls in one reply of a model. */
  calls: 16,
  /** @limit tools All the tool calls in one reply, as JSON. */
  callBytes: 192 * 1024,
  /** @limit tools How often a model may ask for tools in one turn. Then the turn fails. */
  steps: 50,
  /** @limit tools The result of one tool call. The middle of a longer result is left out. */
  resultChars: 64_000,
} as const;
