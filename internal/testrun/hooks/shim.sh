# Stands in for a program on PATH. A runner's children see an empty
# OODA_TEST_HOOKS, so a suite that itself starts a runner is left alone.

program=${0##*/} hooks=${0%/bin/*} real=
preload="--require \"$hooks/report.cjs\""

# Only later folders are searched, or a wrapper in an earlier one would be run again.
folders=:$PATH:
folders=${folders#*":$hooks/bin:"}
while [ -z "$real" ] && [ -n "$folders" ]; do
	folder=${folders%%:*} folders=${folders#*:}
	if [ "$folder" != "$hooks/bin" ] && [ -f "$folder/$program" ] && [ -x "$folder/$program" ]; then
		real=$folder/$program
	fi
done
if [ -z "$real" ]; then
	echo "sh: $program: not found" >&2
	exit 127
fi

# A version manager's shim that has no version to give runs the first such program on PATH, which is this one again.
if [ "${OODA_TEST_SHIM-}" = "$$ $program" ]; then
	folders=:$PATH:
	while [ "${folders#*":$hooks/bin:"}" != "$folders" ]; do
		folders=${folders%%":$hooks/bin:"*}:${folders#*":$hooks/bin:"}
	done
	folders=${folders#:}
	PATH=${folders%:}
fi
export OODA_TEST_SHIM="$$ $program"
[ -n "${OODA_TEST_HOOKS-}" ] || exec "$real" "$@"

# record runs a runner, and keeps its output and status as a report.
report=$hooks/reports/$$.$program
record() {
	case ${NODE_OPTIONS-} in *"$preload"*) NODE_OPTIONS=${NODE_OPTIONS%%"$preload"*}${NODE_OPTIONS#*"$preload"} ;; esac
	OODA_TEST_HOOKS='' "$real" "$@"
	echo $? >"$hooks/status.$$"
}
finish() {
	read -r status <"$hooks/status.$$"
	printf '\n\036status %s\n' "$status" >>"$report"
	exit "$status"
}

# go_text turns the events back into what `go test -v` prints.
go_text() {
	# Line by line where possible, so that the log of a run that hangs shows where.
	if command -v stdbuf >/dev/null; then set -- stdbuf -oL; fi
	LC_ALL=C "$@" sed -e '/^{.*"Action":"/!b' -e '/,"Output":"/!d' -e 's/.*,"Output":"//' \
		-e 's/\\\\/\\u005c/g; s/\\"/\\u0022/g; s/".*//; s/\\n$//; s/\\r//g' -e '/\\/!b' \
		-e "$(printf 's/\\\\t/\t/g; s/\\\\u001b/\033/g')" \
		-e 's/\\u003c/</g; s/\\u003e/>/g; s/\\u0026/\&/g; s/\\u0022/"/g; s/\\u005c/\\/g'
}

go_test() {
	folder=.
	case "$1 ${2-} ${3-}" in
	"-C "*" test") folder=$2 && shift 3 ;;
	"test -C "*) folder=$3 && shift 3 ;;
	"test -C="*) folder=${2#-C=} && shift 2 ;;
	"test "*) shift ;;
	*) return ;;
	esac
	show=go_text
	for word in ${GOFLAGS-} "$@"; do
		case $word in
		-c | -n | -h | -help | -list | -list=*) return ;;
		-json | --json | -json=true) show=cat ;;
		-failfast | --failfast | -failfast=true) failfast=1 ;;
		esac
	done
	[ -z "${failfast-}" ] || printf '\036failfast\n' >>"$report"
	cd "$folder" || exit
	record test -json -count=1 "$@" | tee -a "$report" | "$show"
	finish
}

cargo_test() {
	for word; do
		case $word in
		+* | -*) ;;
		test | t) break ;;
		*) return ;;
		esac
	done
	case $word in test | t) ;; *) return ;; esac
	case " $* " in *" --no-run "* | *" --list "* | *" --help "*) return ;; esac
	for word; do # a quiet run names no test
		shift
		case $word in -q | --quiet) ;; *) set -- "$@" "$word" ;; esac
	done
	printf '\036folder %s\n' "$(pwd -P)" >>"$report"
	export CARGO_TERM_QUIET=false
	record "$@" 2>&1 | tee -a "$report"
	finish
}

# junit runs a runner with its option for a JUnit report, unless the command asks for its own or for no run.
junit() {
	report=$hooks/reports/$$.$1 option=$2
	shift 2
	for word; do
		case $word in
		"$option"* | -- | -N | -S | -h | --help* | --version | --show-only* | --list-* | --build-and-test | --print-labels) return ;;
		esac
	done
	: >"$report"
	record "$@" "$option" "$report"
	finish
}

# The command may have replaced the variables that load the hooks.
case $program in
go) [ $# = 0 ] || go_test "$@" ;;
cargo) [ $# = 0 ] || cargo_test "$@" ;;
ctest) junit ctest --output-junit "$@" ;;
phpunit) junit phpunit --log-junit "$@" ;;
php) case ${1-} in */phpunit | */phpunit.phar | */pest) junit phpunit --log-junit "$@" ;; esac ;;
node)
	case ${NODE_OPTIONS-} in
	*"$hooks"*) ;;
	*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$preload" ;;
	esac
	;;
*)
	case ${PYTHONPATH-} in
	"$hooks"*) ;;
	*) export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
	esac
	;;
esac
exec "$real" "$@"
