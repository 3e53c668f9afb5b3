import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import type { Locator, Page } from 'playwright-core';
import { startBrowser } from '../../support/browser.js';
import { until } from '../../support/until.js';

export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
export const TRACEBACK = [
  'Traceback (most recent call last):',
  ...Array.from(
    { length: 15 },
    (_, at) => `  File "/srv/app/step_${at}.py", line ${at + 1}, in run\n    return next_step(data)`,
  ),
  "KeyError: 'city'",
].join('\n');
const AXE = readFileSync('node_modules/axe-core/axe.min.js', 'utf8');

const browser = await startBrowser(['--use-fake-ui-for-media-stream', '--use-fake-device-for-media-stream']);
const open: Visit[] = [];

/** One tab, which notes whatever goes wrong in it. */
export class Visit {
  /** Errors of the console and the page, alerts, and requests to other origins. */
  readonly faults: string[] = [];

  private constructor(
    readonly page: Page,
    private readonly url: string,
  ) {
    page.setDefaultTimeout(40_000);
    page.on('console', (line) => line.type() === 'error' && this.faults.push(`${line.text()} ${line.location().url}`));
    page.on('pageerror', ({ message }) => this.faults.push(message));
    page.on(
      'request',
      (request) =>
        /^(data|blob):/.test(request.url()) || request.url().startsWith(url) || this.faults.push(request.url()),
    );
    page.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') this.faults.push(`an alert: ${dialog.message()}`);
      void dialog.accept();
    });
  }

  static async begin(url: string, path = ''): Promise<Visit> {
    const visit = new Visit(await browser.newPage({ viewport: { width: 1280, height: 1000 } }), url);
    open.push(visit);
    await visit.go(path);
    return visit;
  }

  static async signIn(url: string, token: string, path = ''): Promise<Visit> {
    const visit = await Visit.begin(url, path);
    await visit.field('Token').fill(token);
    await visit.field('Token').press('Enter');
    await visit.button('Sign out').waitFor();
    visit.excuse(/status of 401.*\/v1\/caller/);
    return visit;
  }

  /** A browser logs each request that fails. This forgives those that a test has brought about. */
  excuse(pattern: RegExp): void {
    this.faults.push(...this.faults.splice(0).filter((fault) => !pattern.test(fault)));
  }

  async go(path: string): Promise<void> {
    await this.page.goto(`${this.url}/#/${path}`);
  }

  card(name: string | RegExp): Locator {
    return this.page.getByRole('region', { name, exact: true });
  }

  button(name: string, within: Locator | Page = this.page): Locator {
    return within.getByRole('button', { name, exact: true });
  }

  field(label: string): Locator {
    return this.page.getByLabel(label, { exact: true });
  }

  /** Says yes to the open confirmation, and waits until its work is done. */
  async confirm(note?: string): Promise<void> {
    const dialog = this.page.getByRole('dialog');
    if (note !== undefined) await dialog.getByRole('textbox').fill(note);
    await dialog.getByRole('button').last().click();
    await dialog.waitFor({ state: 'detached' });
  }

  /** Waits until the text is there. */
  async sees(text: string | RegExp, within: Locator = this.page.locator('body')): Promise<void> {
    let shown: string[] = [];
    const has = (one: string): boolean => (typeof text === 'string' ? one.includes(text) : text.test(one));
    const read = async (): Promise<string[]> =>
      (await within.allTextContents()).map((one) => one.replace(/\s+/g, ' ').trim());
    await until(async () => (shown = await read()).some(has)).catch(() => {
      throw new Error(`It never showed ${String(text)}, but: ${shown.join('\n')}`);
    });
  }

  async download(button: string): Promise<string> {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.button(button).click()]);
    return readFileSync(await download.path(), 'utf8');
  }

  /** In the light at a laptop's width and in the dark at a phone's: axe finds nothing serious, and nothing sticks out. */
  async isSound(): Promise<void> {
    const { page } = this;
    await page.evaluate(`window.axe || (() => { ${AXE} })(); 0`);
    for (const [width, colorScheme] of [
      [390, 'dark'],
      [1280, 'light'],
    ] as const) {
      await page.setViewportSize({ width, height: 1000 });
      await page.emulateMedia({ colorScheme });
      const found =
        await page.evaluate(`axe.run({ resultTypes: ['violations'], preload: false }).then(({ violations }) => violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .map(({ id, nodes }) => id + ': ' + nodes[0].html + nodes[0].failureSummary))`);
      expect([width, found, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([width, [], width]);
    }
    expect(await page.locator('b, img[src=x]').count()).toBe(0);
  }
}

export async function leave(): Promise<void> {
  const visits = open.splice(0);
  const faults = visits.flatMap((visit) => visit.faults);
  await Promise.all(visits.map(({ page }) => page.close()));
  expect(faults).toEqual([]);
}
