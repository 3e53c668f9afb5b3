import { serve } from './front.ts';
import { byStatement } from './statement.ts';

serve(await byStatement());
