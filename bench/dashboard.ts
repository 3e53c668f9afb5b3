// The fleet page with a large and busy fleet. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { startBrowser } from '../tests/support/browser.js';
import { cleanUp } from '../tests/support/scope.js';
import { spread } from './spread.js';
import { eachOf, moveAt } from './system.js';
import { overNats, startGuarded, type Guarded } from './wakeline.js';

const AGENTS = 10_000;
const PER_SECOND = 500;
const LOADS = 5;
const SECONDS = Number(process.env.SECONDS_OPEN ?? 120);
const SAMPLES = 6;

/** The time between frames, while the page scrolls by 40 pixels in each. */
const SCROLL = `new Promise((done) => {
  const times = [];
  const frame = (ms) => (scrollBy(0, 40), times.push(ms) < 600 ? requestAnimationFrame(frame) : done(times.slice(1).map((one, at) => one - times[at])));
  requestAnimationFrame(frame);
})`;

/** With a cold cache. The times are the page's own, from the start of its navigation. */
async function open(browser: Browser, { url, token }: Guarded): Promise<[Page, { rowsMs: number; wholeMs: number }]> {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, locale: 'en-US' });
  await page.addInitScript(`
    sessionStorage.setItem('wakeline.token', ${JSON.stringify(token)});
    window.shown = new Promise((done) => {
      let rowsMs;
      new MutationObserver((_, observer) => {
        if (document.querySelector('.agents li')) rowsMs ??= Math.round(performance.now());
        if (!document.querySelector('.head')?.textContent.includes('10,000 agents')) return;
        observer.disconnect();
        done({ rowsMs, wholeMs: Math.round(performance.now()) });
      }).observe(document, { childList: true, characterData: true, subtree: true });
    });`);
  await page.goto(url);
  return [page, await page.evaluate('window.shown')];
}

try {
  const dev = await startGuarded();
  const system = await overNats(dev);
  const ids = Array.from({ length: AGENTS }, (_, index) => `agent-${index}`);
  await eachOf(ids, (id) => system.create(id), 64);
  const browser = await startBrowser();

  let [sent, busy] = [0, true];
  const beganMs = performance.now();
  const load = (async (): Promise<void> => {
    for (; busy; await sleep(20)) {
      const moves: Promise<boolean>[] = [];
      for (; sent < ((performance.now() - beganMs) * PER_SECOND) / 1000; sent++)
        moves.push(system.transition(ids[(sent * 7919) % AGENTS] ?? '', moveAt(Math.floor(sent / AGENTS))));
      assert((await Promise.all(moves)).every(Boolean));
    }
  })();

  const loads: object[] = [];
  while (loads.length < LOADS) {
    const [page, times] = await open(browser, dev);
    loads.push(times);
    await page.close();
  }
  const [page] = await open(browser, dev);
  const tools = await page.context().newCDPSession(page);
  const samples: object[] = [];
  for (const openedMs = performance.now(); samples.length < SAMPLES;) {
    const frames = await page.evaluate<number[]>(SCROLL);
    await sleep(Math.max(0, openedMs + (1000 * SECONDS * (samples.length + 1)) / SAMPLES - performance.now()));
    await tools.send('HeapProfiler.collectGarbage');
    const [{ usedSize }, { nodes }] = [
      await tools.send('Runtime.getHeapUsage'),
      await tools.send('Memory.getDOMCounters'),
    ];
    const seconds = Math.round((performance.now() - openedMs) / 1000);
    samples.push({ seconds, ...spread(frames), heapMiB: Number((usedSize / 2 ** 20).toFixed(1)), nodes });
  }
  busy = false;
  const perSecond = Math.round((1000 * sent) / (performance.now() - beganMs));
  await load;

  // A figure counts only if the page has kept up, and is right.
  const states = ids.map((_, nth) => moveAt(Math.floor(sent / AGENTS) + Number(nth < sent % AGENTS)).from);
  for (const state of new Set(states)) {
    const count = states.filter((one) => one === state).length.toLocaleString('en-US');
    await page.getByRole('button', { name: `${count} ${state}`, exact: true }).waitFor({ timeout: 2000 });
  }
  console.log(`${AGENTS} agents, and ${perSecond} events a second`);
  console.table(loads);
  console.table(samples);
} finally {
  await cleanUp();
}
