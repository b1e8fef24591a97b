// AVA takes no reporters, and its TAP names a test by which other files there are.
// So this listens to what its workers tell it.
'use strict';
const { Log, hideHooks } = require('./log.cjs');

const FAULTS = /^(hook-failed|internal-error|process-exit|uncaught-exception|unhandled-rejection)$/;

/** @param {Log} log @param {import('events')} worker @param {string} file */
function watch(log, worker, file) {
  const waiting = new Set();
  process.once('exit', () => {
    if (waiting.size > 0) log.say('stopped');
  });
  worker.on('message', (message) => {
    const { type, title, skip, todo, knownFailing } = (message && message.ava) || {};
    if (type === 'selected-test') {
      if (skip || todo) log.about('skipped', file, [title]);
      else waiting.add(title);
    } else if (type === 'test-passed' || type === 'test-failed') {
      waiting.delete(title);
      log.about(type === 'test-failed' ? 'failed' : knownFailing ? 'skipped' : 'passed', file, [title]);
    } else if (FAULTS.test(type)) {
      log.about('error', file, [type]);
    }
  });
}

exports.listen = () => {
  const log = new Log();
  hideHooks();
  process.once('exit', () => log.say('end'));
  /** @type {any} */
  const threads = require('worker_threads');
  threads.Worker = class extends threads.Worker {
    /** @param {unknown} script @param {any} options */
    constructor(script, options) {
      super(script, options);
      const given = options && options.workerData && options.workerData.options;
      if (given && given.file) watch(log, /** @type {any} */ (this), given.file);
    }
  };
  /** @type {any} */
  const processes = require('child_process');
  const fork = processes.fork;
  processes.fork = (/** @type {unknown[]} */ ...given) => {
    const child = fork(...given);
    const send = child.send;
    child.send = (/** @type {any} */ message, /** @type {unknown[]} */ ...rest) => {
      const { type, options } = (message && message.ava) || {};
      if (type === 'options') watch(log, child, options.file);
      return send.call(child, message, ...rest);
    };
    return child;
  };
  require('module').syncBuiltinESMExports();
};
