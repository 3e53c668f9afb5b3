/** Jest's global setup for the cluster tests: refuses to run unless a cluster was chosen on purpose. */
export default function setup() {
  // kubectl would otherwise use the developer's current context, and these tests destroy volumes.
  if (!process.env.KUBECONFIG) {
    throw new Error('Set KUBECONFIG to a cluster that these tests may use, such as one of kind');
  }
}
