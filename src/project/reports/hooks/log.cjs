// The log of one run, one JSON event a line.
'use strict';
// Taken now, since tests mock them.
const { existsSync, openSync, writeSync } = require('fs');
const { dirname, relative } = require('path');
const { stringify } = JSON;

const hooks = dirname(__dirname);
const folder = process.cwd();

/** Takes the hooks out of the environment, so that what the tests start is left alone. */
function hideHooks() {
  const entry = `(--require=|-r)?${hooks.replace(/\./g, '\\.')}/[^: ]*`;
  for (const [name, value] of Object.entries(process.env)) {
    if (!value || !value.includes(hooks)) continue;
    process.env[name] = value.replace(new RegExp(`${entry}[: ]|[: ]?${entry}$`, 'g'), '');
    if (!process.env[name]) delete process.env[name];
  }
}

class Log {
  /** @param {boolean} isRun False for a remark on the run of another process. */
  constructor(isRun = true) {
    this.file = openSync(`${hooks}/out/${Date.now()}-${process.pid}.events`, 'a');
    if (isRun) this.say('runner', 'node');
    this.say('folder', folder);
    openSync(`${hooks}/out/runner.${process.pid}`, 'a');
  }

  /** @param {string} kind */
  say(kind, text = '') {
    // The round trip replaces half a surrogate pair, which is not valid JSON everywhere.
    writeSync(this.file, `${stringify({ [kind]: Buffer.from(text).toString() })}\n`);
  }

  /** @param {string} kind @param {string | undefined} file @param {string[]} titles */
  about(kind, file, titles) {
    const path = file && relative(folder, file.replace(/^file:\/\//, ''));
    this.say(kind, [path, ...titles].filter(Boolean).join(' > '));
  }
}

exports.Log = Log;
exports.hideHooks = hideHooks;
exports.hooks = hooks;
exports.isWanted = existsSync(`${hooks}/out`);
