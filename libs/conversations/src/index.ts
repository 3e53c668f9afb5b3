export { AgentPool } from './agents/pool.js';
export { ToolSettings, type ToolOptions } from './tools/settings.js';
export { readToolsFile } from './tools/tools-file.js';
export { WorkspaceCleaner } from './tools/workspace-cleaner.js';
export { Saver, type UnsavedReply } from './turns/saver.js';
export { Turn, type TurnParts } from './turns/turn.js';
