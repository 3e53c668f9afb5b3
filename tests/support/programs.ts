// The command lines of real programs for tests to supervise. They need only Node and a shell.

export const node = (code: string): string[] => [process.execPath, '-e', code];

/** A server that prints its pid and its port, and answers each request with its pid. */
export const WEB_SERVER = node(`
  const server = require('node:http').createServer((_, response) => response.end(String(process.pid)));
  server.listen(0, '127.0.0.1', () => console.log('pid', process.pid, 'port', server.address().port));
`);

/** A shell with a child of its own. It prints both pids. */
export const FAMILY = ['sh', '-c', 'sleep 600 & echo "pids $$ $!"; wait'];
