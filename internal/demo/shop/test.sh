# Every product has a price, and every page starts with a doctype.
while IFS=, read -r name price; do
  case $price in
    [0-9]*.[0-9][0-9]) ;;
    *) echo "$name has no price" && exit 1 ;;
  esac
done <products/prices.csv

for page in site/*.html; do
  read -r first <"$page"
  [ "$first" = '<!doctype html>' ] || { echo "$page has no doctype" && exit 1; }
done
