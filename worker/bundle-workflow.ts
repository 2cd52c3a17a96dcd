/** Part of the build. Bundling when a host starts would cost it seconds and over 100 MB. */
import { writeFile } from 'node:fs/promises';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { packageFile } from '../contract/home';
import { WORKFLOW_BUNDLE } from './temporal/worker';

async function bundle(): Promise<void> {
  const workflowsPath = packageFile('dist/workflows/turn.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    // Loaded once and frozen, not once for each turn. So no module of the workflow may keep state.
    preloadModules: [workflowsPath],
    payloadConverterPath: packageFile('dist/workflows/payloads.js'),
    // The worker needs a source map. This one has no sources, and no path of the machine that built it.
    webpackConfigHook: (config) => ({
      ...config,
      context: packageFile('.'),
      devtool: 'inline-nosources-source-map',
      output: { ...config.output, devtoolModuleFilenameTemplate: '[resource-path]' },
    }),
    logger: new DefaultLogger('WARN'),
  });
  // The SDK takes a stack trace for every promise, which is a third of a workflow's time and says nothing of a turn.
  await writeFile(
    packageFile(WORKFLOW_BUNDLE),
    code.replace(/^\/\/# sourceMappingURL=data/m, 'Error.stackTraceLimit = 0;\n$&'),
  );
}

void bundle();
