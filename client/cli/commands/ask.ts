import { timeoutMsOf } from '../duration';
import { follow } from '../follow';
import { sideBySide, submit, type RequestOptions } from '../submit';
import { tell } from '../output/terminal';

export async function run(
  text: string | undefined,
  options: RequestOptions & { timeout?: string; events?: boolean; verbose?: boolean },
): Promise<number> {
  const timeoutMs = timeoutMsOf(options.timeout);
  const submitted = await submit(text, options);
  if (typeof submitted === 'number') return submitted;
  const { connection, sent } = submitted;
  const { turn, link: page } = sent.view;
  tell(process.stderr.isTTY && page ? `Turn ${turn}  ${page}` : `Turn ${turn}`, 'dim');
  // A structured answer is printed in its compact form, which is not what the model streams.
  const streams = options.schema === undefined;
  return follow(connection, sent.view, {
    json: options.json ?? false,
    events: options.events,
    verbose: options.verbose,
    attended: true,
    streams,
    timeoutMs,
    hint: sideBySide(sent),
  });
}
