package depstest

// Installer is a shell script that stands in for pip. For each line of requirements.txt it takes the newest file NAME-VERSION in
// the folder that it is given, or the one that a bound names, and installs it as .venv/lib/sh/site-packages/NAME.sh. It fails on an empty one.
const Installer = `site=.venv/lib/sh/site-packages; mkdir -p $site; echo > .venv/pyvenv.cfg
constraints=${PIP_CONSTRAINT#file://}
for name in $(sed '/^#/d; s/<.*//' requirements.txt); do
  bound=$(sed -n "s/^$name<=//p" requirements.txt $constraints | head -n 1)
  release=$(cd "$1"; ls $name-${bound:-*} | tail -n 1)
  [ -s "$1/$release" ] || { echo "error: $release does not build"; exit 1; }
  mkdir $site/$release.dist-info; cp "$1/$release" $site/$name.sh
done
`
