#!/bin/sh
# For a CI job: fails if a design differs from its golden model, or is worse than a baseline design.
#
#   sh DESIGN/ci/check.sh BASELINE_DESIGN TEST_DATA [LIMIT...]
#
# It needs tinyde-hls installed. Cache $TINYDE_HLS_CACHE between jobs, and keep DESIGN/verify.xml
# (JUnit) and compare.html as the job's results.
set -eu
if [ $# -lt 2 ]; then
  echo "usage: $0 BASELINE_DESIGN TEST_DATA [LIMIT...]" >&2
  exit 2
fi
design=$(dirname "$0")/..
baseline=$1
data=$2
shift 2
[ $# -gt 0 ] || set -- nll=5% lut=5% dsp=5% bram18=5%

tinyde-hls doctor --install
tinyde-hls verify "$design" --data "$data"
tinyde-hls compare "$baseline" "$design" --data "$data" --max-regression "$@"
