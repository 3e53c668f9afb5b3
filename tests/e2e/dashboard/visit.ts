import { readFileSync } from 'node:fs';
import { expect } from '@jest/globals';
import type { Locator, Page } from 'playwright-core';
import { startBrowser } from '../../support/browser.js';
import { until } from '../../support/until.js';

/** Text that the dashboard must never render as HTML. `isSound` fails if it was rendered. */
export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
/** A Python traceback that is too long to show whole. */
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
const openVisits: Visit[] = [];

/** One browser tab on the dashboard. It records whatever goes wrong in the tab, and `leave` then fails the test. */
export class Visit {
  /** Errors of the console and the page, alerts, and requests to other origins. */
  readonly faults: string[] = [];

  private constructor(
    readonly page: Page,
    private readonly url: string,
  ) {
    page.setDefaultTimeout(40_000);
    page.on('console', (line) => {
      if (line.type() === 'error') this.faults.push(`${line.text()} ${line.location().url}`);
    });
    page.on('pageerror', ({ message }) => this.faults.push(message));
    page.on('request', (request) => {
      const isLocal = /^(data|blob):/.test(request.url()) || request.url().startsWith(url);
      if (!isLocal) this.faults.push(request.url());
    });
    page.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') this.faults.push(`an alert: ${dialog.message()}`);
      void dialog.accept();
    });
  }

  /** Opens a tab at a page of the dashboard. */
  static async begin(url: string, path = ''): Promise<Visit> {
    const visit = new Visit(await browser.newPage({ viewport: { width: 1280, height: 1000 } }), url);
    openVisits.push(visit);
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

  /**
   * Forgets the faults that match. A browser logs each request that fails, even one that a test has caused on purpose.
   */
  excuse(pattern: RegExp): void {
    const recorded = this.faults.splice(0);
    this.faults.push(...recorded.filter((fault) => !pattern.test(fault)));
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

  /** Accepts the open confirmation dialog, and waits until its action is done. */
  async confirm(note?: string): Promise<void> {
    const dialog = this.page.getByRole('dialog');
    if (note !== undefined) await dialog.getByRole('textbox').fill(note);
    await dialog.getByRole('button').last().click();
    await dialog.waitFor({ state: 'detached' });
  }

  /** Waits until the text is shown. */
  async sees(text: string | RegExp, within: Locator = this.page.locator('body')): Promise<void> {
    let shown: string[] = [];
    const matches = (content: string): boolean =>
      typeof text === 'string' ? content.includes(text) : text.test(content);
    const isShown = async (): Promise<boolean> => {
      const contents = await within.allTextContents();
      shown = contents.map((content) => content.replace(/\s+/g, ' ').trim());
      return shown.some(matches);
    };
    await until(isShown).catch(() => {
      throw new Error(`It never showed ${String(text)}, but: ${shown.join('\n')}`);
    });
  }

  /** Clicks a button, and returns the text of the file that it downloads. */
  async download(button: string): Promise<string> {
    const [download] = await Promise.all([this.page.waitForEvent('download'), this.button(button).click()]);
    return readFileSync(await download.path(), 'utf8');
  }

  /**
   * Asserts that the page has no serious accessibility violation and no horizontal overflow, both dark at a phone's
   * width and light at a laptop's. Also asserts that `MARKUP` was not rendered.
   */
  async isSound(): Promise<void> {
    const { page } = this;
    await page.evaluate(`window.axe || (() => { ${AXE} })(); 0`);
    for (const [width, colorScheme] of [
      [390, 'dark'],
      [1280, 'light'],
    ] as const) {
      await page.setViewportSize({ width, height: 1000 });
      await page.emulateMedia({ colorScheme });
      const violations =
        await page.evaluate(`axe.run({ resultTypes: ['violations'], preload: false }).then(({ violations }) => violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .map(({ id, nodes }) => id + ': ' + nodes[0].html + nodes[0].failureSummary))`);
      expect([width, violations, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([
        width,
        [],
        width,
      ]);
    }
    expect(await page.locator('b, img[src=x]').count()).toBe(0);
  }
}

/** Closes all tabs, and fails the test if any of them has recorded a fault. */
export async function leave(): Promise<void> {
  const visits = openVisits.splice(0);
  const faults = visits.flatMap((visit) => visit.faults);
  await Promise.all(visits.map(({ page }) => page.close()));
  expect(faults).toEqual([]);
}
