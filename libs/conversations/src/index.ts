export { Conversations } from './conversations.js';
export { ToolSettings, type ToolOptions } from './tools/settings.js';
export { readToolsFile } from './tools/tools-file.js';
export type { UnsavedReply } from './turns/saver.js';
