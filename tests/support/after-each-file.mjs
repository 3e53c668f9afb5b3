import { afterAll } from '@jest/globals';
import { cleanUp } from './scope.js';

// Jest runs this in every test file, so that all servers and folders that the file has started are cleaned up.
afterAll(cleanUp);
