import { LIMITS } from '@wakeline/domain';

/** Why a YAML or JSON text can't be read, and at which line. `parseYaml` adds the name of the file for the user. */
export class YamlError extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** A file gets one level less than a request, because a blueprint is sent as one field of a command's input. */
export function tooDeepError(line: number): YamlError {
  return new YamlError(line, `It must nest at most ${LIMITS.nesting - 1} levels deep`);
}
