import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';
import { defer } from './scope.js';

const PROGRAM_NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const NO_BACKGROUND_TRAFFIC = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
];

/** Starts the machine's Chromium, headless. It is closed when the test file ends. */
export async function startBrowser(args: string[] = []): Promise<Browser> {
  const { CHROMIUM, PATH = '' } = process.env;
  const onPath = PATH.split(delimiter).flatMap((dir) => PROGRAM_NAMES.map((name) => join(dir, name)));
  const executablePath = CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error('This needs Chromium: put it on PATH, or name it in CHROMIUM');
  const browser = await chromium.launch({ executablePath, args: [...NO_BACKGROUND_TRAFFIC, ...args] });
  defer(() => browser.close());
  return browser;
}
