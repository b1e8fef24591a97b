// A reporter for Jest.
'use strict';
const { Log, hideHooks } = require('./log.cjs');

/** @type {Log} */
let log;

module.exports = class Reporter {
  /** Jest makes no reporters when it finds no tests, so the log is opened before. */
  static begin() {
    log = new Log();
    log.say('end');
    hideHooks();
  }

  onRunStart() {
    log.say('resumed');
  }

  /** @param {any} test @param {any} result */
  onTestResult(test, result) {
    const { displayName } = test.context.config;
    const project = displayName ? [displayName.name || displayName] : [];
    for (const { status, ancestorTitles, title } of result.testResults) {
      const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
      log.about(outcome, test.path, [...project, ...ancestorTitles, title]);
    }
    if (result.testExecError) log.about('error', test.path, ['The file failed outside its tests.']);
  }

  /** @param {unknown} _ @param {any} all */
  onRunComplete(_, all) {
    if (all.wasInterrupted || all.testResults.length < all.numTotalTestSuites) log.say('stopped');
    if (all.runExecError) log.say('error', 'Jest failed outside the tests.');
    log.say('end');
  }
};
