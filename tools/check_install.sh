#!/usr/bin/env bash
# Install the wheel, and separately the committed checkout by git URL, in clean environments
# outside the checkout, and run the demo from each.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=$checkout/.venv/bin/uv
python=$checkout/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

demo_from() {
  "$uv" venv --quiet --python "$python" "$1"
  "$uv" pip install --quiet --python "$1" "$2"
  test -f "$1"/lib/python*/site-packages/semtype/py.typed
  "$1/bin/semtype" demo -o "$1-demo" >"$1.log" 2>&1 || { cat "$1.log"; exit 1; }
  echo "The demo ran from the $1 install."
}

"$uv" build --quiet --python "$python" --out-dir dist "$checkout"
demo_from wheel "$(echo dist/*.whl)[report]"
test -s wheel-demo/report.html
demo_from git "git+file://$checkout"
