// The client that the conformance suite starts for each scenario. It hands the scenario to the test, which runs Wakeline's
// client: loading that in dozens of processes at once would take minutes.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';

const [port, url] = process.argv.slice(2);
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env;
const failure = await text(connect(Number(port), '127.0.0.1').end(JSON.stringify({ url, scenario, context })));
process.stderr.write(failure);
process.exitCode = failure ? 1 : 0;
