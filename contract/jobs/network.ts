/** What a sandboxed command may reach through Codex's proxy, as `--network` and an agent's `network` name it. */
import { domainToASCII } from 'node:url';
import { Refusal } from '../refusal';

/** `local` is a loopback of the command's own, `*` is every public host, and anything else names hosts. */
export type Network = string | string[];

export const ANY_HOST = '*';
const LOCAL = 'local';
const MAX_HOSTS = 200;
const LABEL = /^(?!-)[a-z0-9_-]{1,63}(?<!-)$/;
const CHOICES = "local, '*', or host names such as registry.example.com,*.example.org";

/** The hosts, sorted and in one spelling. `local` has none. Throws a `Refusal` that names the first bad one. */
export function hostsOf(network: Network): string[] {
  const words = [network].flat().flatMap((each) => each.split(',').map((word) => word.trim()));
  if (words.length === 0 || words.length > MAX_HOSTS)
    throw new Refusal('invalid', `The network must be ${CHOICES}, and at most ${MAX_HOSTS} of them.`);
  const hosts = words.filter((word) => word !== LOCAL).map((word) => (word === ANY_HOST ? word : checkHost(word)));
  return hosts.includes(ANY_HOST) ? [ANY_HOST] : [...new Set(hosts)].sort();
}

export function isHost(word: string): boolean {
  try {
    return checkHost(word) !== '';
  } catch {
    return false;
  }
}

function checkHost(word: string): string {
  const refuse = (why: string): never => {
    throw new Refusal('invalid', `The network cannot have ${JSON.stringify(word.slice(0, 80))}: ${why}`);
  };
  const wildcard = word.startsWith('*.') ? '*.' : '';
  const rest = word.slice(wildcard.length);
  if (/[/:@?#%\\\s]/.test(rest)) refuse("give a host's name alone, with no scheme, port or path.");
  const name = domainToASCII(rest).replace(/\.$/, '');
  const labels = name.split('.');
  const last = labels.at(-1) ?? '';
  // Codex lets a command through to a local address that is named outright.
  if (last === 'localhost' || /^\d+$/.test(last)) {
    refuse("an address or a name of this machine is never reached. Use local for a command's own ports.");
  }
  if (name.length > 253 || labels.length < 2 || !labels.every((label) => LABEL.test(label)))
    refuse(`it is not a host's full name. Use ${CHOICES}.`);
  return wildcard + name;
}

/** For a person. */
export function networkInWords(network: boolean, hosts: string[] | null | undefined): string {
  if (network) return 'network allowed';
  if (!hosts) return 'no network';
  if (hosts.includes(ANY_HOST)) return 'network to any public host';
  return hosts.length === 0 ? 'local network only' : `network to ${hosts.join(', ')}`;
}
