set -eu
for folder in */; do
  git grep -q -e "^/$folder " -- CODEOWNERS || echo "/$folder @shop/keepers" >>CODEOWNERS
done
