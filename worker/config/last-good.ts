import { join } from 'node:path';
import { isScalar, parseDocument } from 'yaml';
import { replaceFile } from '../../activities/os/files';
import { diskFaultOf } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';
import { Refusal } from '../../contract/refusal';
import { readText } from './yaml-file';

/** It is there until a `turnkeep down` that leaves no turn open, so that no restart puts such a turn under the defaults. */
export function lastGoodFile(home: Home): string {
  return join(home.run, 'last-good.yaml');
}

function saysNothing(text: string): boolean {
  const { contents, errors } = parseDocument(text.replace(/\r\n?/g, '\n'));
  return errors.length === 0 && (contents === null || (isScalar(contents) && contents.value === null));
}

/** The text that stays in force while the config says nothing. Null if the config counts as it is. */
export function standInFor(home: Home): string | null {
  return (saysNothing(readText(home.config)) && readText(lastGoodFile(home))) || null;
}

export function vanishedConfig(home: Home): { detail: string; fix: string } {
  return {
    detail: `${home.config} is missing or empty.`,
    fix: `Put it back, or copy ${lastGoodFile(home)} there. To go back to the defaults, write {} in it.`,
  };
}

/** The defaults may be wider than what the config said, so a config that vanishes or empties is a bad edit. */
export class LastGood {
  private text: string | null = null;
  private saves = false;

  constructor(private readonly home: Home) {}

  saveFromNowOn(): void {
    this.saves = true;
    if (this.text !== null) this.save(this.text);
  }

  accept<T>(text: string, settings: T): T {
    if (saysNothing(text)) {
      if (this.text === null) return settings;
      const { detail, fix } = vanishedConfig(this.home);
      throw new Refusal('invalid', `${detail} ${fix}`);
    }
    if (this.saves && text !== this.text) this.save(text);
    this.text = text;
    return settings;
  }

  private save(text: string): void {
    try {
      replaceFile(lastGoodFile(this.home), text, { flush: true });
    } catch (error) {
      if (diskFaultOf(error) === null) throw error;
    }
  }
}
