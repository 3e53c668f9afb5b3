import { afterEach, beforeEach } from '@jest/globals';
import { scope } from './scope.js';

// Importing this file stops what each test has started as soon as that test ends, since idle servers slow down all later
// tests. It is for files whose tests share only what a `beforeAll` has started.
let cleanUpTest: () => Promise<void>;
beforeEach(() => {
  cleanUpTest = scope();
});
afterEach(() => cleanUpTest());
