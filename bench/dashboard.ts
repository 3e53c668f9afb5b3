// Measures the dashboard's fleet page with a large and busy fleet: its load time, its frame times and its memory.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { startBrowser } from '../tests/support/browser.js';
import { cleanUp } from '../tests/support/scope.js';
import { startSecuredDev, type SecuredDevServer } from './support/servers.js';
import { percentilesOf, roundTo } from './support/statistics.js';
import { forEachConcurrently, transitionAt, type System } from './support/system.js';
import { connectOverNats } from './support/wakeline.js';

const AGENT_COUNT = 10_000;
const AGENT_IDS = Array.from({ length: AGENT_COUNT }, (_, index) => `agent-${index}`);
/** Stepping through the ids by a prime visits every agent once in each pass, in a scattered order. */
const PRIME_STRIDE = 7919;
const TRANSITIONS_PER_SECOND = 500;
const SEND_EVERY_MS = 20;
const PAGE_LOAD_COUNT = 5;
const SECONDS_OPEN = Number(process.env.SECONDS_OPEN ?? 120);
const SAMPLE_COUNT = 6;

/** Runs in the page. It scrolls by 40 pixels in each of 600 frames, and gives the times between the frames. */
const SCROLL_SCRIPT = `new Promise((resolve) => {
  const times = [];
  function onFrame(timeMs) {
    scrollBy(0, 40);
    times.push(timeMs);
    if (times.length < 600) requestAnimationFrame(onFrame);
    else resolve(times.slice(1).map((time, index) => time - times[index]));
  }
  requestAnimationFrame(onFrame);
})`;

/** Times by the page's own clock, from the start of its navigation. */
interface LoadTimes {
  /** Until the first rows are shown. */
  rowsMs: number;
  /** Until the page has counted the whole fleet. */
  wholeMs: number;
}

/** Opens the page with a cold cache. */
async function openFleetPage(
  browser: Browser,
  { url, token }: SecuredDevServer,
): Promise<{ page: Page; times: LoadTimes }> {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, locale: 'en-US' });
  await page.addInitScript(`
    sessionStorage.setItem('wakeline.token', ${JSON.stringify(token)});
    window.loadTimes = new Promise((resolve) => {
      let rowsMs;
      new MutationObserver((_, observer) => {
        if (document.querySelector('.agents li')) rowsMs ??= Math.round(performance.now());
        if (!document.querySelector('.head')?.textContent.includes('10,000 agents')) return;
        observer.disconnect();
        resolve({ rowsMs, wholeMs: Math.round(performance.now()) });
      }).observe(document, { childList: true, characterData: true, subtree: true });
    });`);
  await page.goto(url);
  return { page, times: await page.evaluate('window.loadTimes') };
}

/** Sends transitions at a steady rate until it is stopped. */
function startLoad(system: System): { stop(): Promise<{ sentCount: number; perSecond: number }> } {
  const beganMs = performance.now();
  let sentCount = 0;
  let isStopping = false;

  async function keepSending(): Promise<void> {
    while (!isStopping) {
      const replies: Promise<boolean>[] = [];
      while (sentCount < ((performance.now() - beganMs) * TRANSITIONS_PER_SECOND) / 1000) {
        const id = AGENT_IDS[(sentCount * PRIME_STRIDE) % AGENT_COUNT] ?? '';
        replies.push(system.transition(id, transitionAt(Math.floor(sentCount / AGENT_COUNT))));
        sentCount++;
      }
      assert((await Promise.all(replies)).every(Boolean));
      await sleep(SEND_EVERY_MS);
    }
  }
  const sending = keepSending();

  return {
    async stop() {
      isStopping = true;
      const perSecond = Math.round((1000 * sentCount) / (performance.now() - beganMs));
      await sending;
      return { sentCount, perSecond };
    },
  };
}

/** At even intervals, scrolls the page, and then reads its heap size and its number of DOM nodes. */
async function sampleOpenPage(page: Page): Promise<object[]> {
  const devTools = await page.context().newCDPSession(page);
  const openedMs = performance.now();
  const samples: object[] = [];

  for (let number = 1; number <= SAMPLE_COUNT; number++) {
    const frameTimesMs = await page.evaluate<number[]>(SCROLL_SCRIPT);
    const dueMs = openedMs + (1000 * SECONDS_OPEN * number) / SAMPLE_COUNT;
    await sleep(Math.max(0, dueMs - performance.now()));

    await devTools.send('HeapProfiler.collectGarbage');
    const { usedSize } = await devTools.send('Runtime.getHeapUsage');
    const { nodes } = await devTools.send('Memory.getDOMCounters');
    const seconds = Math.round((performance.now() - openedMs) / 1000);
    samples.push({ seconds, ...percentilesOf(frameTimesMs), heapMiB: roundTo(1, usedSize / 2 ** 20), nodes });
  }
  return samples;
}

/** A figure counts only if the page has kept up, and shows the right number of agents in each state. */
async function verifyStateCounts(page: Page, sentCount: number): Promise<void> {
  const fullPasses = Math.floor(sentCount / AGENT_COUNT);
  const agentsInLastPass = sentCount % AGENT_COUNT;
  const states = AGENT_IDS.map((_, index) => transitionAt(index < agentsInLastPass ? fullPasses + 1 : fullPasses).from);

  for (const state of new Set(states)) {
    const count = states.filter((other) => other === state).length.toLocaleString('en-US');
    await page.getByRole('button', { name: `${count} ${state}`, exact: true }).waitFor({ timeout: 2000 });
  }
}

try {
  const dev = await startSecuredDev();
  const system = await connectOverNats(dev);
  await forEachConcurrently(AGENT_IDS, (id) => system.create(id), 64);
  const browser = await startBrowser();
  const load = startLoad(system);

  const loadTimes: LoadTimes[] = [];
  while (loadTimes.length < PAGE_LOAD_COUNT) {
    const { page, times } = await openFleetPage(browser, dev);
    loadTimes.push(times);
    await page.close();
  }

  const { page } = await openFleetPage(browser, dev);
  const samples = await sampleOpenPage(page);
  const { sentCount, perSecond } = await load.stop();
  await verifyStateCounts(page, sentCount);

  console.log(`${AGENT_COUNT} agents, and ${perSecond} events a second`);
  console.table(loadTimes);
  console.table(samples);
} finally {
  await cleanUp();
}
