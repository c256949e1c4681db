# Prints TAP, so that each test has a name.
. ./cart.sh
count=0 failed=0
check() {
  count=$((count + 1))
  if [ "$2" = "$3" ]; then
    echo "ok $count - $1"
  else
    echo "not ok $count - $1"
    echo "  got $2, want $3"
    failed=1
  fi
}

check "two cost twice as much" "$(total 350 2)" 700
check "ten get a discount" "$(total 350 10)" 3150
while IFS=, read -r name price; do
  case $price in [0-9]*.[0-9][0-9]) valid=yes ;; *) valid=no ;; esac
  check "$name has a price" $valid yes
done <products/prices.csv
for page in site/*.html; do
  read -r first <"$page"
  check "$page has a doctype" "$first" '<!doctype html>'
done
echo "1..$count"
exit $failed
