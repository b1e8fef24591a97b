// Node loads this before every script. If the script is a test runner, it adds a listener.
'use strict';
const fs = require('fs');
const path = require('path');
const { Log, hideHooks, hooks, isWanted } = require('./log.cjs');
/** @type {any} */
const Module = require('module');

/** `node --test` takes reporters only from its command line, so it is started anew. */
function nodeTest() {
  const reporter = `--test-reporter=${__dirname}/node-test.cjs`;
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (process.execArgv.includes(reporter) || major * 100 + minor < 1817) return;
  const given = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  const toOutput = '--test-reporter-destination=stdout';
  const added = [reporter, toOutput];
  if (!/--test-reporter[= ]/.test(given)) {
    const isRead = fs.fstatSync(1).ino !== fs.statSync('/proc/1/fd/1').ino;
    added.push(`--test-reporter=${isRead && major < 23 ? 'tap' : 'spec'}`);
  }
  if (!given.includes('--test-reporter-destination')) added.push(toOutput);
  const all = [...added, ...process.execArgv, ...process.argv.slice(1)];
  const ended = require('child_process').spawnSync(process.execPath, all, { stdio: 'inherit' });
  if (ended.signal) process.kill(process.pid, ended.signal);
  process.exit(ended.status === null ? 1 : ended.status);
}

/** `node --test` takes a file that calls `process.exit(0)` halfway for one that passed. */
function nodeTestFile() {
  hideHooks();
  if (process.execArgv.includes('--test-force-exit')) return;
  let isDone = false;
  process.once('beforeExit', () => (isDone = true));
  process.once('exit', (status) => {
    /** @type {string[]} */
    const loaded = Reflect.get(process, 'moduleLoadList');
    if (isDone || status !== 0 || !loaded.includes('NativeModule test')) return;
    const log = new Log(false);
    log.about('error', process.argv[1], ['The file exited before its last test.']);
  });
}

/** @param {string} root */
function mocha(root) {
  if (require(`${root}/package.json`).name !== 'mocha') return;
  const exported = require(root);
  const { prototype } = exported.Mocha || exported;
  /** @type {Log | undefined} */
  let opened;
  let isRunning = false;
  for (const method of ['loadFiles', 'loadFilesAsync', 'run']) {
    const original = prototype[method];
    if (!original) continue;
    prototype[method] = function (/** @type {unknown[]} */ ...given) {
      const log = opened || (opened = new Log());
      hideHooks();
      const isOutermost = method === 'run' && !isRunning;
      if (isOutermost) isRunning = true;
      const result = original.apply(this, given);
      if (isOutermost) listenToMocha(result, log, this.options.bail || this.suite.bail());
      return result;
    };
  }
}

/** @param {any} runner @param {Log} log @param {boolean} bails */
function listenToMocha(runner, log, bails) {
  const titles = (/** @type {any} */ test) => (test.titlePath ? test.titlePath() : [test.title]);
  const seen = new WeakSet();
  /** @param {string} outcome @param {any} test */
  const hear = (outcome, test) => {
    if (test.type === 'hook') log.about('error', test.file, titles(test));
    else if (seen.has(test) || !test.file) log.about('error', test.file, [test.title, 'Uncaught error']);
    else log.about(outcome, test.file, titles(test));
    seen.add(test);
    if (outcome === 'failed' && (bails || (test.parent && test.parent._bail))) log.say('stopped');
  };
  runner.on('pass', (/** @type {any} */ test) => hear('passed', test));
  runner.on('fail', (/** @type {any} */ test) => hear('failed', test));
  runner.on('pending', (/** @type {any} */ test) => log.about('skipped', test.file, titles(test)));
  runner.once('end', () => {
    if (runner._abort) log.say('stopped');
    log.say('end');
  });
}

/** `--reporters` would replace the project's own, so this adds to the finished configuration. */
function jest() {
  const load = Module._load;
  Module._load = function (/** @type {string} */ request, /** @type {any} */ parent) {
    const loaded = load.apply(this, arguments);
    if (request !== 'jest-config' || !/@jest\/core|jest-core/.test(parent.filename)) return loaded;
    const readConfigs = async (/** @type {unknown[]} */ ...given) => {
      const read = await loaded.readConfigs(...given);
      const { reporters, listTests } = read.globalConfig;
      if (listTests || Module._load === load) return read;
      Module._load = load;
      require('./jest.cjs').begin();
      const all = [...(reporters || [['default', {}]]), [`${__dirname}/jest.cjs`, {}]];
      return { ...read, globalConfig: Object.freeze({ ...read.globalConfig, reporters: all }) };
    };
    return { ...loaded, __esModule: true, readConfigs };
  };
}

function vitest() {
  const given = process.argv.slice(2);
  if (/^(bench|list|init|--version|-v|--help|-h)$/.test(given[0])) return;
  const added = given.some((it) => it.startsWith('--reporter')) ? [] : ['--reporter=default'];
  const at = given.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(at, 0, ...added, `--reporter=${__dirname}/vitest.mjs`);
  hideHooks();
}

/** Yarn puts a `node` of its own in front of the shim. */
function yarn() {
  /** @type {any} */
  const prototype = require('child_process').ChildProcess.prototype;
  const spawn = prototype.spawn;
  prototype.spawn = function (/** @type {{ envPairs: string[] }} */ options) {
    options.envPairs = options.envPairs.map((it) => it.replace(/^PATH=/, `PATH=${hooks}/bin:`));
    return spawn.call(this, options);
  };
}

function main() {
  if (process.env.NODE_TEST_CONTEXT) return nodeTestFile();
  if (process.execArgv.includes('--test')) return nodeTest();
  const script = fs.realpathSync(require.resolve(process.argv[1]));
  const inMocha = /^(.*)\/(bin\/_?mocha(\.c?js)?|mocha\/lib\/cli\/cli\.c?js)$/.exec(script);
  if (inMocha) return mocha(inMocha[2].startsWith('bin') ? inMocha[1] : `${inMocha[1]}/mocha`);
  if (/\/bin\/jest\.js$|\/scripts\/test\.js$/.test(script)) return jest();
  if (path.basename(script) === 'vitest.mjs') return vitest();
  if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(script)) return require('./ava.cjs').listen();
  if (/\/node_modules\/tape?\//.test(script)) return hideHooks();
  if (/^yarn(pkg|-[\d.]+)?(\.c?js)?$/.test(path.basename(script))) return yarn();
}

try {
  if (isWanted && require('worker_threads').isMainThread) main();
} catch {
  // There is no script, or a runner that is not as expected. It runs without a report.
}
