// Reports each test that Jest, Vitest, Mocha or node:test runs, in the form that
// reports.go reads. It listens beside the project's own reporters, since each
// runner's flag for one more would replace them.
'use strict';
const EventEmitter = require('events');
const fs = require('fs');
const Module = require('module');
const path = require('path');
const { pathToFileURL, fileURLToPath } = require('url');
const { inspect } = require('util');

const SWITCH = 'OODA_TEST_HOOKS';
const MAX_TEXT = 30000;
const { openSync, writeSync } = fs; // tests may replace them

// Turborepo hands on NODE_OPTIONS, but not the switch.
const wanted = () => process.env[SWITCH] || (process.env[SWITCH] === undefined && process.env.TURBO_HASH);

let report;

// open starts this process's report. From then on, no run in it or in its children reports.
function open(runner, atExit = () => false) {
  process.env[SWITCH] = '';
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? '').replace(/ ?--require "[^"]*\/report\.cjs"/, '');
  const file = openSync(path.join(__dirname, 'reports', `${process.pid}-${Date.now()}.events`), 'a');
  let unwritten = '';
  const write = (event) => {
    unwritten += JSON.stringify({ runner, ...event }) + '\n';
    try {
      writeSync(file, unwritten);
      unwritten = '';
    } catch {
      // A test has mocked the file system. The next write tries again.
    }
  };
  const clip = (text = '') => (text.length > 2 * MAX_TEXT ? `${text.slice(0, MAX_TEXT)}\n${text.slice(-MAX_TEXT)}` : text);
  const loaded = new Set();
  report = {
    // file reports a failure of a whole file, which is one to load unless tests of it have run.
    file(file, details) {
      this.test(file, loaded.has(file) ? ['(suite)'] : [], 'failed', { kind: loaded.has(file) ? 'suite' : 'build', ...details });
    },
    test(file, titles, outcome, { text, error, kind } = {}) {
      loaded.add(file);
      const name = [file, ...titles].join(' > ');
      const event = { name, file, outcome, kind, text: clip(text), error: clip(error) };
      if (kind === 'build' || kind === 'suite') {
        event.covers = [file, ...titles.slice(0, -1), ''].join(' > ');
      } else {
        event.selector = titles[titles.length - 1];
      }
      write(event);
    },
    close(status) {
      const stopped = atExit(); // may report tests
      write({ end: true, status, stopped });
    },
  };
}

// describe words errors. An assertion's message only quotes, so it is no error of the test's own.
function describe(errors) {
  const own = [];
  for (let error of errors) {
    for (let depth = 0; error && depth < 10; depth++, error = error.cause) {
      if (!/Assertion/.test(error.name)) own.push(`${error.message ?? error} ${error.code ?? ''}`);
    }
  }
  const word = (e) => (e?.stack && !e.cause ? [e.stack.includes(e.message) ? '' : e.message, e.stack, e.diff].filter(Boolean).join('\n') : inspect(e));
  return { text: errors.map(word).join('\n'), error: own.join('\n') };
}

// Jest adds each file's result to the total through this module.
function hookJest(exports) {
  let total;
  let files = 0;
  const failure = (text) => ({ text, error: text.split('\n').filter((line) => !/^\s*(at |>? *\d* \|)/.test(line)).join('\n') });
  return {
    ...exports,
    __esModule: true,
    makeEmptyAggregatedTestResult() {
      const made = exports.makeEmptyAggregatedTestResult();
      if (wanted()) open('jest', () => files < total.numTotalTestSuites);
      if (files === 0) total = made;
      return made;
    },
    addResult(aggregate, result) {
      if (report && aggregate === total) {
        files++;
        const project = result.displayName?.name ? [`[${result.displayName.name}]`] : [];
        for (const test of result.testResults) {
          const outcome = ['passed', 'failed'].includes(test.status) ? test.status : 'skipped';
          const details = failure((test.failureMessages ?? []).join('\n'));
          if (test.failureDetails?.some((detail) => detail?.matcherResult)) details.error = '';
          report.test(result.testFilePath, [...project, ...test.ancestorTitles, test.title], outcome, details);
        }
        if (result.testExecError) {
          const text = result.failureMessage || result.testExecError.message || '';
          report.file(result.testFilePath, failure(text));
        }
      }
      return exports.addResult(aggregate, result);
    },
  };
}

function hookMocha(Mocha) {
  const { emit } = Mocha.Runner.prototype;
  const { loadFilesAsync } = Mocha.prototype;
  let first;
  let mine = false;
  let ended = false;
  let bailed = false;
  const claim = () => {
    if (!wanted() || process.env.MOCHA_WORKER_ID) return;
    mine = true;
    open('mocha', () => !ended || bailed);
  };
  Mocha.prototype.loadFilesAsync = async function (...args) {
    claim();
    let file;
    this.suite.on('pre-require', (_, name) => (file = name));
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      if (mine && !first) report.file(file, describe([error]));
      throw error;
    }
  };
  Mocha.Runner.prototype.emit = function (event, test, error) {
    if (event === 'start') claim();
    if (event === 'start' && mine) first ??= this;
    const outcome = { pass: 'passed', fail: 'failed', pending: 'skipped' }[event];
    if (this === first && outcome) {
      const kind = test.type === 'test' || event !== 'fail' ? undefined : 'suite';
      report.test(test.file ?? test.parent?.file ?? process.cwd(), test.titlePath(), outcome, event === 'fail' ? { kind, ...describe([error]) } : {});
    } else if (this === first && event === 'end') {
      ended = true;
      bailed = this.failures > 0 && this.suite.bail();
    }
    return emit.apply(this, arguments);
  };
}

// Vitest exports its class from no entry point, so it is taken from the file that holds it.
async function hookVitest(root) {
  const load = (...names) => import(pathToFileURL(path.join(root, 'dist', ...names)));
  const before = (prototype, method, vitestOf) => {
    const original = prototype[method];
    prototype[method] = function (...args) {
      if (wanted()) open('vitest', () => reportVitest(vitestOf(this)));
      return original.apply(this, args);
    };
  };
  for (const name of fs.readdirSync(path.join(root, 'dist/chunks')).filter((name) => name.startsWith('cli-api'))) {
    const Vitest = Object.values(await load('chunks', name)).find((value) => value?.name === 'Vitest');
    if (Vitest) return before(Vitest.prototype, 'report', (vitest) => vitest);
  }
  before((await load('node.js')).BaseSequencer.prototype, 'sort', (sequencer) => sequencer.ctx); // older ones hide it there too
}

// reportVitest returns whether any test was left unreached.
function reportVitest({ state, config }) {
  let stopped = false;
  let failed = false;
  const visit = (file, task, titles) => {
    const result = task.result?.state;
    const errors = task.result?.errors ?? [];
    failed ||= result === 'fail';
    if (task.tasks) {
      if (result === 'fail' && errors.length > 0) {
        const kind = titles.length === 0 && task.tasks.length === 0 ? 'build' : 'suite';
        report.test(file, kind === 'build' ? [] : [...titles, '(suite)'], 'failed', { kind, ...describe(errors) });
        stopped = true;
      }
      const unreached = (child) => errors.length > 0 && !['pass', 'fail'].includes(child.result?.state);
      for (const child of task.tasks) if (!unreached(child)) visit(file, child, [...titles, child.name]);
    } else if (result === 'pass' || result === 'fail') {
      report.test(file, titles, `${result}ed`, result === 'fail' ? describe(errors) : {});
    } else if (config.bail && failed) {
      stopped = true;
    } else if (result === 'skip' || task.mode === 'skip' || task.mode === 'todo') {
      report.test(file, titles, 'skipped');
    } else {
      stopped = true;
    }
  };
  const files = state.getFiles();
  for (const file of files) visit(file.projectName ? `${file.filepath} [${file.projectName}]` : file.filepath, file, []);
  return stopped || (failed && config.bail > 0);
}

// hookNodeTest listens to the stream that node:test feeds its reporters from.
function hookNodeTest(stream) {
  let finished = false;
  open('node:test', () => !finished);
  const titles = [];
  const stderr = new Map();
  const fileOf = ({ file = process.argv[1] ?? '' }) => (file.startsWith('file:') ? fileURLToPath(file) : path.resolve(file));
  const ended = (data, outcome) => {
    const file = fileOf(data);
    const error = data.details?.error;
    const names = [...titles.slice(0, data.nesting), data.name];
    const isSuite = data.details?.type === 'suite';
    const isFile = data.nesting === 0 && path.resolve(data.name) === file;
    if (data.skip !== undefined || data.todo !== undefined) {
      if (data.skip !== false && data.todo !== false) outcome = 'skipped';
    }
    if (outcome !== 'failed') {
      if (!isSuite) report.test(file, isFile ? ['(file)'] : names, outcome);
    } else if (error?.failureType === 'subtestsFailed') {
      if (!isSuite && !isFile) report.test(file, names, outcome, { kind: 'parent' });
    } else if (isFile) {
      const text = stderr.get(file) ?? describe([error]).text;
      report.file(file, { text, error: text.match(/^\w*Error\b.*/gm)?.join('\n') });
    } else {
      report.test(file, isSuite ? [...names, '(suite)'] : names, outcome, { kind: isSuite ? 'suite' : undefined, ...describe([error?.cause ?? error]) });
    }
  };
  stream.on('test:start', (data) => (titles[data.nesting] = data.name));
  stream.on('test:pass', (data) => ended(data, 'passed'));
  stream.on('test:fail', (data) => ended(data, 'failed'));
  stream.on('test:plan', (data) => (finished ||= data.nesting === 0));
  stream.on('test:stderr', (data) => stderr.set(fileOf(data), ((stderr.get(fileOf(data)) ?? '') + data.message).slice(-MAX_TEXT)));
}

function install() {
  const script = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : '';
  const [, root, runner] = script.match(/^(.*\/node_modules\/(jest|jest-cli|vitest|mocha))\//) ?? [];
  if (runner === 'vitest') hookVitest(root).catch(() => {}); // Vitest itself then fails on the same import

  const load = Module._load;
  const hooked = new WeakMap();
  Module._load = function (request) {
    const exports = load.apply(this, arguments);
    if (request === '@jest/test-result' && exports.addResult) {
      if (!hooked.has(exports)) hooked.set(exports, hookJest(exports));
      return hooked.get(exports);
    }
    if (/mocha(\.c?js)?$/.test(request) && exports?.Runner && exports.prototype?.loadFilesAsync && !hooked.has(exports)) {
      hooked.set(exports, hookMocha(exports));
    }
    return exports;
  };

  const { init } = EventEmitter;
  EventEmitter.init = function (...args) {
    init.apply(this, args);
    if (this.constructor?.name === 'TestsStream' && wanted()) hookNodeTest(this);
  };

  // Runners set their status, and node:test sends its last events, in listeners of their own.
  const { emit } = process;
  process.emit = function (event, code) {
    const handled = emit.apply(this, arguments);
    if (event === 'exit') {
      const status = Number(process.exitCode ?? code);
      if (!report && status !== 0 && (runner || process.env.NODE_TEST_CONTEXT)) open(runner ?? 'node:test');
      report?.close(status);
    }
    return handled;
  };
}

if (wanted() && require('worker_threads').isMainThread) install();
