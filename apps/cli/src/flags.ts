// The flags, and the parsers of flags' values, that several commands share.
import { TTL_MS, WhenCutOff } from '@wakeline/domain';
import { InvalidArgumentError, Option, type Command } from 'commander';

export const MAX_PORT = 65_535;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** The flags that say how to reach Wakeline and how to print. Not every command offers `--retry-ms`. */
export interface CommonFlags {
  url?: string;
  token?: string;
  json?: boolean;
  retryMs?: number;
}

/** Adds a command that has the flags which every command takes: `--url`, `--token` and `--json`. */
export function addSubcommand(parent: Command, name: string, help: string, options?: { isDefault: boolean }): Command {
  return parent
    .command(name, options)
    .description(help)
    .option(
      '--url <url>',
      "Wakeline's address, with http:// or nats:// (default: WAKELINE_URL, or http://127.0.0.1:7420)",
    )
    .option(
      '--token <token>',
      'Your access token. Other users of this machine can see flags, so prefer WAKELINE_TOKEN or WAKELINE_TOKEN_FILE',
    )
    .option('--json', 'Print JSON');
}

/** Returns a parser that accepts only the whole numbers from `min` to `max`. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

/** The parser of a repeatable flag. It collects the flag's values in an array. */
export function collectValues(value: string, earlierValues: string[] = []): string[] {
  return [...earlierValues, value];
}

export function ttlOption(help: string, defaultMs: number = TTL_MS.defaultValue): Option {
  return new Option('--ttl-ms <ms>', help).argParser(wholeNumber(TTL_MS.min, TTL_MS.max)).default(defaultMs);
}

export function takeOverOption(): Option {
  const help = "Start even if the agent's last holder, which has lost its lease, may still be running on another host";
  return new Option('--take-over', help);
}

export function whenCutOffOption(): Option {
  const help = "While Wakeline can't be reached, let the program run, or freeze it before the lease can expire";
  return new Option('--when-cut-off <policy>', help).choices(WhenCutOff.options).default('run');
}

export function retryOption(defaultMs: number): Option {
  return new Option('--retry-ms <ms>', 'How long to keep retrying while Wakeline is unavailable')
    .argParser(wholeNumber(0, DAY_MS))
    .default(defaultMs);
}

/** Adds `--proxy` and `--proxy-url` to a command that runs a program. */
export function addProxyOptions(command: Command): void {
  const urlHelp =
    "The model proxy's address; it implies --proxy (default: WAKELINE_PROXY_URL, or else Wakeline's address)";
  command
    .option('--proxy', "Send the program's model calls through Wakeline, which records, prices and caps them")
    .option('--proxy-url <url>', urlHelp);
}
