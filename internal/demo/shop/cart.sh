# total CENTS COUNT prints what so many of one product cost.
total() {
  cents=$(($1 * $2))
  if [ "$2" -ge 10 ]; then cents=$((cents * 9 / 10)); fi
  echo "$cents"
}
