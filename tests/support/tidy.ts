import { afterEach, beforeEach } from '@jest/globals';
import { scope } from './scope.js';

// Ends what each test has started, since idle servers slow all that follow. It is for files whose tests share
// only what a `beforeAll` has started.
let end: () => Promise<void>;
beforeEach(() => void (end = scope()));
afterEach(() => end());
