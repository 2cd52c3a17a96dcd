/** What `turnkeep doctor` checks of the journal. */
import type { BlobRef } from '../../../contract/turn';
import type { Journal } from '../store/journal';

/** `ok`, or the first damage that SQLite finds. */
export function integrityOf(journal: Journal): string {
  return journal.get<{ integrity_check: string }>('PRAGMA integrity_check(1)')?.integrity_check ?? '';
}

/** A caller's own JSON may have a key named `blob` too, so the search does not go into it. */
export function blobsNamedIn(journal: Journal): (BlobRef & { turn: string })[] {
  return journal.all(
    `SELECT node.value ->> 'blob' AS blob, node.value ->> 'bytes' AS bytes, turn
     FROM records, json_tree(records.data) AS node
     WHERE instr(records.data, '"blob":')
       AND (node.path IN ('$.images', '$.files') OR (node.path = '$' AND node.key NOT IN ('metadata', 'schema')))
       AND CASE node.type WHEN 'object' THEN node.value ->> 'blob' END IS NOT NULL
     GROUP BY 1`,
  );
}
