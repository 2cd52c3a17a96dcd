import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../activities/os/files';
import { diskFaultOf } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';
import { Refusal } from '../../contract/refusal';

/** It is there until `turnkeep down`, so that a host which a crash restarts does not fall back on the defaults either. */
export function lastGoodFile(home: Home): string {
  return join(home.run, 'last-good.yaml');
}

function saysNothing(text: string): boolean {
  return text.split('\n').every((line) => /^\s*(#|(---|\.\.\.)?\s*$)/.test(line));
}

/** The defaults may be wider than what the config said, so a config that vanishes or empties is a bad edit. */
export class LastGood {
  private text: string | null;

  constructor(
    private readonly home: Home,
    private readonly saves: boolean,
  ) {
    const file = lastGoodFile(home);
    this.text = saves && existsSync(file) ? readFileSync(file, 'utf8') : null;
  }

  /** What a host starts with if the config says nothing just now. */
  standIn(text: string): string | null {
    return saysNothing(text) ? this.text : null;
  }

  accept<T>(text: string, settings: T): T {
    if (saysNothing(text)) {
      if (this.text === null) return settings;
      throw new Refusal(
        'invalid',
        `${this.home.config} is missing or empty. To go back to the defaults, write {} in it.`,
      );
    }
    if (this.saves && text !== this.text) this.save(text);
    this.text = text;
    return settings;
  }

  private save(text: string): void {
    try {
      replaceFile(lastGoodFile(this.home), text);
    } catch (error) {
      if (diskFaultOf(error) === null) throw error;
    }
  }
}
