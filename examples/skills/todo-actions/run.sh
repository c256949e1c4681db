#!/bin/sh
set -eu

# Prints FILE:LINE:TEXT for each comment that starts with the word. git grep exits with 1 if there is none.
comments() {
  git -c core.quotePath=false grep -I -n -E -e "(//|#|--|/[*]|^ *[*]) *$1[(: ]" -- \
    ':!*.md' ':!skills/' ':(exclude,glob)**/vendor/**' ':(exclude,glob)**/node_modules/**' || [ $? -eq 1 ]
}
fixme=$(comments FIXME)
todo=$(comments TODO)

# Control characters become spaces, and what JSON would take for its own is escaped.
printf '%s\n%s\n' "$fixme" "$todo" | LC_ALL=C tr '\001-\011\013-\037' ' ' | LC_ALL=C sed 's/[\\"]/\\&/g' | LC_ALL=C awk '
  match($0, /:[0-9]+:/) {
    file = substr($0, 1, RSTART - 1)
    place = substr($0, 1, RSTART + RLENGTH - 2)
    code = substr($0, RSTART + RLENGTH)
    if (length(code) > 500 || !match(code, /(FIXME|TODO)(\([^)]*\))?[: ]*/)) next
    impact = substr(code, RSTART, 5) == "FIXME" ? 2 : 1
    text = substr(code, RSTART + RLENGTH)
    sub(/ *(\*\/|-->)? *$/, "", text)
    if (text == "" || ++count > 40) next
    actions = actions (count > 1 ? ",\n" : "") \
      "{\"title\": \"" text " (" file ")\", \"detail\": \"" place ": " code "\", \"impact\": " impact "}"
  }
  END {
    printf "{\"summary\": \"TODO and FIXME comments: %d\", \"fields\": {\"comments\": %d}, \"actions\": [%s]}\n", count, count, actions
  }'
