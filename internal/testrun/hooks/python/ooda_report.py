"""Reports each test that pytest or unittest runs, in the form that reports.go reads."""
import os
import sys

SWITCH = "OODA_TEST_HOOKS"
HOOKS = os.environ.get(SWITCH)
MAX_TEXT = 30000
getpid = os.getpid  # tests may replace it


class Report:
    """One run of a runner. While it is open, no other run in this process or its children reports."""

    def __init__(self, runner):
        import json

        os.environ[SWITCH] = ""
        os.environ["NODE_OPTIONS"] = os.environ.get("NODE_OPTIONS", "").replace('--require "%s/report.cjs"' % HOOKS, "")
        self.runner, self.dumps, self.pid, self.folder = runner, json.dumps, getpid(), os.getcwd()
        name = "%s/reports/%d-%s.events" % (HOOKS, self.pid, os.urandom(4).hex())
        self.file = open(name, "a", buffering=1)

    def write(self, **event):
        if getpid() == self.pid:
            for key in ("text", "error"):
                if len(event.get(key, "")) > 2 * MAX_TEXT:
                    event[key] = event[key][:MAX_TEXT] + "\n" + event[key][-MAX_TEXT:]
            self.file.write(self.dumps(dict(event, runner=self.runner)) + "\n")

    def close(self, status, stopped):
        self.write(end=True, status=status, stopped=bool(stopped))
        self.file.close()
        os.environ[SWITCH] = HOOKS


def own_error(error):
    """Words an exception and its causes, less assertions and what a test made up."""
    import errno
    import opcode

    lines = []
    for _ in range(10):
        if error is None:
            break
        where, made_up = error.__traceback__, isinstance(error, AssertionError)
        while where and where.tb_next:
            where = where.tb_next
        if where and where.tb_frame.f_code.co_code[where.tb_lasti] == opcode.opmap["RAISE_VARARGS"]:
            file = where.tb_frame.f_code.co_filename
            made_up = made_up or os.path.basename(file).startswith(("mock.py", "conftest.py", "test"))
        if not made_up:
            try:  # the code's name is the same in every language
                lines.append("%s: %s %s" % (type(error).__name__, error, errno.errorcode.get(getattr(error, "errno", None), "")))
            except Exception:
                lines.append(type(error).__name__)
        error = error.__cause__ or error.__context__
    return "\n".join(lines)


class PytestPlugin:
    def __init__(self, report):
        self.report, self.root, self.stopped = report, report.folder, False
        self.running, self.errors, self.collected = {}, {}, []

    def identify(self, nodeid):
        file, separator, name = nodeid.partition("::")
        file = os.path.normpath(os.path.join(self.root, file))
        return dict(file=file, name=file + separator + name)

    def pytest_sessionstart(self, session):
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)

    def pytest_collectreport(self, report):
        if report.failed:
            self.collected.append(report)

    def pytest_runtest_makereport(self, item, call):
        if call.excinfo:
            self.errors[item.nodeid] = own_error(call.excinfo.value)

    def pytest_runtest_logreport(self, report):
        test = self.running.setdefault(report.nodeid, {})
        if report.failed and test.get("outcome") != "failed":
            crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")  # all that xdist passes on
            error = self.errors.get(report.nodeid, crash)
            test.update(outcome="failed", text=report.longreprtext, error=error)
        elif report.outcome == "rerun":
            test.clear()
        elif test.get("outcome") != "failed" and not hasattr(report, "context"):  # which marks a subtest
            if report.skipped or report.when == "call":
                test["outcome"] = "skipped" if report.skipped else "passed"
        if report.when == "teardown":
            self.finish(report.nodeid)

    def finish(self, nodeid):
        test = self.running.pop(nodeid)
        self.errors.pop(nodeid, None)
        if test:
            selector = nodeid.partition("[")[0].rpartition("::")[2]
            self.report.write(selector=selector if selector.isidentifier() else "", **self.identify(nodeid), **test)

    def pytest_keyboard_interrupt(self):  # also for pytest.exit, whose status may be 0
        self.stopped = True

    def pytest_sessionfinish(self, session, exitstatus):
        for nodeid in list(self.running):
            self.finish(nodeid)
        for report in {r.nodeid: r for r in self.collected}.values():
            unit, text = self.identify(report.nodeid), report.longreprtext
            error = "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E "))
            covers = unit["name"] + "::" if unit["file"].endswith(".py") else ""
            self.report.write(kind="build", outcome="failed", covers=covers, text=text, error=error, **unit)
        self.stopped = self.stopped or exitstatus not in (0, 1, 5) or session.shouldstop or session.shouldfail


def hook_pytest(module):
    prepare = module._prepareconfig

    def _prepareconfig(args=None, plugins=None, *rest, **options):
        if not os.environ.get(SWITCH):
            return prepare(args, plugins, *rest, **options)
        plugin = PytestPlugin(Report("pytest"))
        try:
            config = prepare(args, [*(plugins or []), plugin], *rest, **options)
        except module.ConftestImportFailure as failure:
            import traceback

            error = failure.__cause__ or failure
            text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
            plugin.report.write(kind="build", outcome="failed", name=str(failure.path), text=text, error=own_error(error))
            plugin.report.close(4, True)
            raise
        except BaseException:
            plugin.report.close(4, True)
            raise

        def ended(outcome, *_):
            if outcome.excinfo:
                plugin.report.close(4, True)
            else:
                status = int(outcome.get_result() or 0)
                plugin.report.close(0 if status == 5 else status, plugin.stopped)  # 5 is for no tests

        import pytest

        class Status:
            @pytest.hookimpl(hookwrapper=True, tryfirst=True)
            def pytest_cmdline_main(self):
                ended((yield))

        config.pluginmanager.register(Status())
        return config

    module._prepareconfig = _prepareconfig


def identify_case(test, folder):
    """Names a unittest case by its id, after the folder from which its module was imported."""
    name, module, event = test.id(), type(test).__module__, {}
    if module == "unittest.loader":  # stands in for a module that did not load
        name = module = test._testMethodName
        event = dict(kind="build")
    elif module == "unittest.suite":  # "setUpClass (module.Class)"
        fixture, _, owner = name.rstrip(")").partition(" (")
        name, module, event = owner + "." + fixture, owner, dict(kind="suite")
        while module and module not in sys.modules:
            module = module.rpartition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    if event.get("kind") == "build":
        paths = (os.path.join(root, *module.split(".")) + end for root in sys.path for end in (".py", "/__init__.py"))
        file = next(filter(os.path.exists, paths), None)
    if file and module != "doctest":
        folder = file = os.path.normpath(os.path.join(folder, file))
        for _ in range(module.count(".") + 1 + file.endswith("__init__.py")):
            folder = os.path.dirname(folder)
        if module == "__main__":
            name = os.path.splitext(os.path.basename(file))[0] + name[len(module):]
    event.update(name=os.path.join(folder, name), file=file or "")
    if "kind" in event:
        event["covers"] = (event["name"] if event["kind"] == "build" else event["name"].rpartition(".")[0]) + "."
    else:
        event["selector"] = test.id()
    return event


def watch_result(result, report):
    """Makes a unittest result report each test once, whatever its subtests do."""
    running = {}

    def note(test, outcome, error=None):
        if hasattr(test, "test_case"):  # a skipped subtest
            return
        event = dict(identify_case(test, report.folder), outcome=outcome)
        if outcome == "skipped":  # a module or class that skips itself has not failed to load
            event.update(kind="", covers="")
        if error:
            event.update(text=result._exc_info_to_string(error, test), error=own_error(error[1]))
            if event.get("kind") == "build":  # the loader keeps only the words of the traceback
                event["error"] = event["text"].strip().splitlines()[-1]
        if id(test) not in running:
            report.write(**event)
        elif running[id(test)].get("outcome") != "failed":
            running[id(test)] = event

    def stop(test):
        event = running.pop(id(test), None)
        if event is not None:
            report.write(**(event or dict(identify_case(test, report.folder), outcome="skipped")))

    def wrap(method, listener):
        original = getattr(result, method, None)

        def wrapper(*args, **options):
            try:
                listener(*args, *options.values())
            except Exception:  # a fault of ours must spoil the report, not the test
                report.file.write("unreadable\n")
            return original(*args, **options)

        if original:
            setattr(result, method, wrapper)

    wrap("startTest", lambda test: running.update({id(test): {}}))
    wrap("stopTest", stop)
    wrap("addSuccess", lambda test: note(test, "passed"))
    wrap("addSkip", lambda test, _: note(test, "skipped"))
    wrap("addExpectedFailure", lambda test, _: note(test, "skipped"))
    wrap("addUnexpectedSuccess", lambda test: note(test, "failed"))
    wrap("addError", lambda test, error: note(test, "failed", error))
    wrap("addFailure", lambda test, error: note(test, "failed", error))
    wrap("addSubTest", lambda test, _, error: error and note(test, "failed", error))


def exit_status(error):
    """Returns 1 if an exception that ends the program makes it fail, and otherwise 0."""
    return int(not isinstance(error, SystemExit) or bool(error.code))


def hook_unittest(module):
    run, start, load = module.TextTestRunner.run, module.TestProgram.__init__, module.TestProgram.createTests
    loading = []  # the report of a program that is still importing its tests

    def run_tests(self, test):
        if not loading and not os.environ.get(SWITCH):
            return run(self, test)
        report, make = loading.pop() if loading else Report("unittest"), self._makeResult

        def make_result():
            made = make()
            watch_result(made, report)
            return made

        self._makeResult = make_result
        try:
            result = run(self, test)
        except BaseException as error:
            report.close(exit_status(error), True)
            raise
        finally:
            del self._makeResult
        report.close(int(not result.wasSuccessful()), result.shouldStop)
        return result

    def load_tests(self, *args, **options):
        try:
            return load(self, *args, **options)
        except SystemExit as error:  # a module exits as it is imported
            if loading:
                loading.pop().close(exit_status(error), True)
            raise

    def start_program(self, *args, **options):
        if not os.environ.get(SWITCH):
            return start(self, *args, **options)
        loading.append(Report("unittest"))
        try:
            return start(self, *args, **options)
        except SystemExit:
            if loading:  # a runner of its own ran the tests
                os.remove(loading.pop().file.name)
            raise
        except BaseException:
            if loading:
                loading.pop().close(1, True)
            raise
        finally:
            if loading:
                os.remove(loading.pop().file.name)
            os.environ[SWITCH] = HOOKS

    module.TextTestRunner.run, module.TestProgram.__init__ = run_tests, start_program
    module.TestProgram.createTests = load_tests


class AfterImport:
    """Hooks a runner once it is imported, so that other programs pay nothing."""

    hooks = {"_pytest.config": hook_pytest, "unittest": hook_unittest}

    def find_spec(self, name, path=None, target=None):
        if name not in self.hooks:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module):
                execute(module)
                self.hooks[name](module)

            spec.loader.exec_module = exec_module
        return spec


if HOOKS:
    sys.meta_path.insert(0, AfterImport())
