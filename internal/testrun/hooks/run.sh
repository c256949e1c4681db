# Runs $ooda_command with the hooks that are in $OODA_TEST_HOOKS. The command's
# output goes to standard error, and the runners' reports to standard output.

printf '\036checkout %s\n\036temp %s\n' "$(pwd -P)" "${TMPDIR:-/tmp}"

for program in go cargo node python python3 pytest coverage uv poetry ctest php phpunit; do
	if command -v "$program" >/dev/null; then
		printf '#!/bin/sh\n. "${0%%/*}/../shim.sh"\n' >"$OODA_TEST_HOOKS/bin/$program"
	fi
done
chmod -R u+x "$OODA_TEST_HOOKS/bin"

# A virtual environment's Python passes the shims, and a command may set a PYTHONPATH of its own.
for site in .venv/lib/python*/site-packages venv/lib/python*/site-packages; do
	if [ -d "$site" ] && [ ! -L "${site%%/*}" ] && [ -w "$site" ]; then
		pth=$site/ooda_report.pth
		echo 'import os, sys; d = os.environ.get("OODA_TEST_HOOKS"); d and (sys.path.append(d + "/python"), __import__("ooda_report"))' >"$pth"
		break
	fi
done

(
	export OODA_TEST_HOOKS PATH="$OODA_TEST_HOOKS/bin:$PATH"
	export PYTHONPATH="$OODA_TEST_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}"
	export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$OODA_TEST_HOOKS/report.cjs\""
	case $OODA_TEST_HOOKS in *" "*) ;; *) export RUBYOPT="${RUBYOPT:+$RUBYOPT }-r$OODA_TEST_HOOKS/report.rb" ;; esac # it knows no quotes
	export TOX_OVERRIDE="${TOX_OVERRIDE:+$TOX_OVERRIDE;}testenv.pass_env+=PYTHONPATH,OODA_TEST_HOOKS"

	# No result may come from a cache.
	export GOFLAGS="-count=1${GOFLAGS:+ $GOFLAGS}" TURBO_FORCE=true NX_SKIP_NX_CACHE=true WIREIT_CACHE=none
	export GRADLE_OPTS="${GRADLE_OPTS:+$GRADLE_OPTS }-Dorg.gradle.caching=false"
	export MAVEN_OPTS="${MAVEN_OPTS:+$MAVEN_OPTS }-Dmaven.build.cache.enabled=false"

	eval "$ooda_command"
) >&2
status=$?
[ -z "${pth-}" ] || rm -f "$pth"

cd "$OODA_TEST_HOOKS/reports" || exit "$status"
for report in *; do
	if [ -f "$report" ]; then
		printf '\n\036report %s\n' "${report##*.}"
		cat "$report" || exit "$status"
	fi
done
printf '\n\036done\n'
exit "$status"
