import { ApplicationFailure } from '@temporalio/common';
import { codeOf, diskFaultOf } from '../contract/disk-faults';
import { messageOf } from '../contract/refusal';
import { DISK_FULL } from '../contract/temporal';

/** Gives the workflow a fault of a disk in plain words. SQLite may report a full one as any I/O error. */
export function asStepFailure(error: unknown): unknown {
  const fault = diskFaultOf(error);
  if (fault === null) return error;
  const isFull = fault === 'full' || (fault === 'failing' && codeOf(error).startsWith('SQLITE_'));
  return ApplicationFailure.create({
    message: `A step failed, since ${messageOf(error)}.`,
    type: isFull ? DISK_FULL : 'DiskFault',
  });
}
