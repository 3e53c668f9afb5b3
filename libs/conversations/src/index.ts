// This library is the part of a worker that answers conversations' turns: it keeps their agents, builds prompts, calls
// the model, and runs tools. `ConversationWorkSource` is its entry point.
export { ConversationWorkSource } from './conversation-work-source.js';
export { ToolSettings, type ToolOptions } from './tools/tool-settings.js';
export { readToolsFile } from './tools/tools-file.js';
export type { UnsavedReply } from './turns/reply-saver.js';
