// A reporter for Vitest.
import { createRequire } from 'node:module';

/** @type {typeof import('./log.cjs')} */
const { Log } = createRequire(import.meta.url)('./log.cjs');

export default class Reporter {
  log = new Log();
  isDone = false;
  bails = false;

  /** @param {any} vitest */
  onInit(vitest) {
    this.bails = vitest.config.bail > 0;
    // Older versions just leave when they find no tests.
    this.log.say('end');
  }

  /** @param {unknown[]} paths */
  onPathsCollected(paths = []) {
    if (paths.length > 0) this.log.say('resumed');
  }

  /** @param {unknown[]} specifications */
  onTestRunStart(specifications = []) {
    this.onPathsCollected(specifications);
  }

  /** From version 3 on. @param {any[]} modules @param {unknown[]} errors */
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((it) => it.task), errors);
  }

  /** Up to version 3. @param {any[]} files @param {unknown[]} errors */
  onFinished(files = [], errors = []) {
    if (this.isDone) return;
    this.isDone = true;
    for (const file of files) this.walk(file, file.filepath, [file.projectName]);
    if (errors.length > 0) this.log.say('error', 'Vitest caught errors outside the tests.');
    this.log.say('end');
  }

  /** @param {any} task @param {string} file @param {string[]} titles */
  walk(task, file, titles) {
    const { state, errors } = task.result || {};
    if (state === 'fail' && this.bails) this.log.say('stopped');
    if (!task.tasks) {
      const outcome = state === 'pass' ? 'passed' : state === 'fail' ? 'failed' : 'skipped';
      return this.log.about(outcome, file, titles);
    }
    if (errors && errors.length > 0) {
      this.log.about('error', file, [...titles, 'It failed outside its tests.']);
    }
    for (const child of task.tasks) this.walk(child, file, [...titles, child.name]);
  }
}
