set -eu
{
  echo '<!doctype html>'
  echo '<title>Prices</title>'
  while IFS=, read -r name price; do
    echo "<p>$name: $price"
  done <products/prices.csv
} >site/prices.html

if [ -n "$(git status --porcelain)" ]; then
  echo '{"events": ["pages_built"]}'
else
  echo '{"summary": "the price list is up to date"}'
fi
