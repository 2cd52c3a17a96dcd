/**
 * A program: has the SDK download `temporal` into the folder named. The SDK does that only on the way to starting a
 * server, and sets up its one runtime for the process as it goes, so this cannot happen inside a host.
 */
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { messageOf } from '../../../contract/refusal';

TestWorkflowEnvironment.createLocal({
  server: { executable: { type: 'cached-download', downloadDir: process.argv[2] } },
})
  .then((environment) => environment.teardown())
  .catch((error: unknown) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  });
