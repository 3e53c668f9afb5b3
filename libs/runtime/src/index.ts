export { AgentError } from './agent-error.js';
