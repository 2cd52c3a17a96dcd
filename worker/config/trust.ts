import { SANDBOXES, type Settings } from '../../contract/settings';

/** An agent with the network reaches Temporal, and can ask there for the work of an agent that may do more. */
export function wayRoundTheSandbox({ agents, acceptFromTemporal }: Settings): { detail: string; fix: string } | null {
  const reachable = new Set(acceptFromTemporal ?? agents.keys());
  for (const name of reachable) for (const recipient of agents.get(name)?.handoffs ?? []) reachable.add(recipient);
  const rank = (name: string): number => SANDBOXES.indexOf(agents.get(name)?.sandbox ?? 'read-only');
  for (const [name, { network }] of agents) {
    const wider = network ? [...reachable].filter((other) => rank(other) > rank(name)) : [];
    if (wider.length === 0) continue;
    return {
      detail: `The agent ${name} has the network, so it can start turns through Temporal for agents with a wider sandbox: ${wider.join(', ')}.`,
      fix: 'Set acceptFromTemporal in turnkeep.yaml to a list without them or those that hand work to them, or to [].',
    };
  }
  return null;
}
