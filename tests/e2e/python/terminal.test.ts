import { Child, CLI, processState, startDev, until } from '@testing';

/** Runs a command on a terminal, prints what it shows, and hangs up on SIGUSR1. Node can't make a terminal. */
const TERMINAL = `
import os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
signal.signal(signal.SIGUSR1, lambda *_: os.close(terminal))
try:
    while shown := os.read(terminal, 4096):
        os.write(1, shown)
except OSError:
    pass
print("ended with", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`;

it('stops the program in good order when the terminal of exec hangs up', async () => {
  const { url, api } = await startDev();
  const exec = [CLI, 'exec', '--url', url, '--id', 'attended', '--', 'sh', '-c', 'echo "pid $$"; sleep 600'];
  const terminal = new Child('python3', ['-c', TERMINAL, process.execPath, ...exec]);
  const pid = await terminal.prints(/pid (\d+)/);
  await api.reaches('attended', 'running');
  terminal.process.kill('SIGUSR1');
  expect(await terminal.prints(/ended with (\S+)/)).toBe('0');
  await until(async () => (await api.agent('attended')).lease === null);
  expect(await api.agent('attended')).toMatchObject({ state: 'stopped', reason: 'its supervisor got SIGHUP' });
  expect(processState(pid)).toBe('gone');
});
