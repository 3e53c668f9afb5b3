import type { Client } from '@wakeline/sdk';
import type { ToolOptions } from '../../../libs/conversations/src/tools/settings.js';
import { ToolSettings } from '../../../libs/conversations/src/tools/settings.js';
import type { Tool } from '../../../libs/conversations/src/tools/tool.js';
import { Toolbox } from '../../../libs/conversations/src/tools/toolbox.js';
import { defer } from '../scope.js';

/**
 * A conversation's tools, for tests that need no worker. Programs get an empty environment unless the options give one.
 */
export class TestToolbox {
  /** The messages that the toolbox has logged. */
  readonly notices: string[] = [];
  readonly settings: ToolSettings;
  private readonly toolbox: Toolbox;

  constructor(tools: ToolOptions['tools'], options: ToolOptions = {}) {
    const log = (_: object, text: string): void => void this.notices.push(text);
    this.settings = new ToolSettings({ env: {}, ...options, tools }, { info: log, warn: log, error: log });
    this.toolbox = new Toolbox(this.settings, {} as Client, { id: 'test', owner: 'test' });
    defer(() => this.close());
  }

  /** The MCP servers' tools, as the next step of a turn would offer them. Only their names contain `__`. */
  async tools(): Promise<Tool[]> {
    await this.toolbox.connect(['read', 'write', 'execute']);
    return this.toolbox.known().filter(({ name }) => name.includes('__'));
  }

  async names(): Promise<string[]> {
    return (await this.tools()).map(({ name }) => name);
  }

  call(name: string, input: unknown = {}, signal: AbortSignal = new AbortController().signal): Promise<string> {
    const tool = this.toolbox.known().find((known) => known.name === name);
    return tool ? tool.run(input, { signal, lease: '' }) : Promise.reject(new Error(`There is no tool ${name}`));
  }

  close(): Promise<void> {
    return this.toolbox.close();
  }
}
