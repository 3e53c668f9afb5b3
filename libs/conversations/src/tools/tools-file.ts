import { basename, dirname, resolve } from 'node:path';
import { ToolsFile } from '@wakeline/domain';
import { readYaml } from '@wakeline/sdk';

export async function readToolsFile(path: string): Promise<ToolsFile> {
  const file = await readYaml(ToolsFile, path);
  return { ...file, projectDir: file.projectDir ?? projectDirOf(path) };
}

/** The project that a file belongs to, if the file is where VS Code, Cursor or Claude Code keeps a project's servers. */
function projectDirOf(toolsFile: string): string | undefined {
  const folder = dirname(resolve(toolsFile));
  if (['.vscode', '.cursor'].includes(basename(folder))) return dirname(folder);
  return basename(toolsFile) === '.mcp.json' ? folder : undefined;
}
