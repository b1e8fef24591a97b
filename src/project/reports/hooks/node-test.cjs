// A reporter for `node --test`.
'use strict';
const { resolve } = require('path');
const { Log, hideHooks } = require('./log.cjs');

/** @param {AsyncIterable<{ type: string, data: any }>} events */
module.exports = async function* (events) {
  const log = new Log();
  // Without a process for each file, the tests run in this one.
  if (process.execArgv.some((it) => /test-isolation=none/.test(it))) hideHooks();
  /** @type {string[]} */
  const titles = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name);
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const { error, type: kind } = data.details || {};
    const cause = error && error.failureType;
    const path = [...titles.slice(0, data.nesting), data.name];
    const isFile = data.nesting === 0 && resolve(data.name) === data.file;
    const isSkipped = data.skip !== undefined || data.todo !== undefined;
    if (isFile && error) {
      log.about('error', data.file, ['The file failed outside its tests.']);
    } else if (isFile) {
      log.about('passed', data.file, []);
    } else if (error && !isSkipped && (cause === 'hookFailed' || cause === 'cancelledByParent')) {
      log.about('error', data.file, [...path, 'A hook failed, or the test was cancelled.']);
    } else if (kind !== 'suite') {
      log.about(isSkipped ? 'skipped' : error ? 'failed' : 'passed', data.file, path);
    } else if (error && cause !== 'subtestsFailed') {
      log.about('error', data.file, [...path, 'The suite failed outside its tests.']);
    }
  }
  log.say('end');
};
