import { basename, dirname, resolve } from 'node:path';
import { ToolsFile } from '@wakeline/domain';
import { readYaml } from '@wakeline/sdk';

/**
 * Reads and validates a worker's tools file, which names the programs and MCP servers that conversations' agents may
 * use. The file is YAML or JSON, and may be another application's file of MCP servers.
 */
export async function readToolsFile(path: string): Promise<ToolsFile> {
  const file = await readYaml(ToolsFile, path);
  return { ...file, projectDir: file.projectDir ?? projectDirOf(path) };
}

/** The folder of the project that a file belongs to, if the file is where VS Code, Cursor or Claude Code keeps it. */
function projectDirOf(toolsFilePath: string): string | undefined {
  const folder = dirname(resolve(toolsFilePath));
  if (['.vscode', '.cursor'].includes(basename(folder))) return dirname(folder);
  return basename(toolsFilePath) === '.mcp.json' ? folder : undefined;
}
