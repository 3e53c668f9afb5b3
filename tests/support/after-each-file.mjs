import { afterAll } from '@jest/globals';
import { cleanUp } from './scope.js';

afterAll(cleanUp);
