#!/bin/sh
# Runs a lanegrid bundle on a machine with an NVIDIA GPU.
set -u

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
export LANEGRID_DATA="${LANEGRID_DATA:-$here/data}"
export LANEGRID_COMMAND="$here/bin/lanegrid"
failed=''

stop() {
    printf '%s\n' "$@" >&2
    exit 2
}

# attempt LABEL COMMAND...: runs a command, and remembers the label if it fails.
attempt() {
    label=$1
    shift
    echo "== $label"
    "$@" || failed="$failed
  $label"
}

need_driver() {
    if ldd "$LANEGRID_COMMAND" 2>&1 | grep -q 'libcuda.*not found'; then
        stop "These programs need the NVIDIA driver, and libcuda.so.1 is missing." \
            "Install the driver, or add its folder to LD_LIBRARY_PATH; in a container, pass the GPU in." \
            "Without a GPU, run 'cargo xtask test' in the source tree."
    fi
}

task=${1:-}
[ $# -eq 0 ] || shift
case $task in
test)
    need_driver
    for program in "$here"/tests/*; do
        attempt "${program##*/}" "$program" "$@"
    done
    for program in "$here"/examples/*; do
        attempt "example ${program##*/}" "$program"
    done
    ;;
sanitize)
    need_driver
    PATH="$PATH:${CUDA_PATH:-/usr/local/cuda}/bin"
    command -v compute-sanitizer >/dev/null ||
        stop "compute-sanitizer is missing. It comes with the CUDA toolkit; put it on PATH."
    # Some tests never start the GPU, and some make the driver refuse a call on purpose.
    for tool in memcheck racecheck; do
        for program in "$here"/tests/*; do
            attempt "$tool ${program##*/}" compute-sanitizer --tool "$tool" --error-exitcode 1 \
                --target-processes all --require-cuda-init no --report-api-errors no \
                "$program" "$@"
        done
    done
    ;;
bench)
    need_driver
    for program in "$here"/benches/*; do
        attempt "${program##*/}" "$program" "$@" --bench
    done
    ;;
*)
    stop "usage: $0 test|sanitize|bench [arguments for each test or benchmark]"
    ;;
esac

if [ -n "$failed" ]; then
    echo "Failed:$failed" >&2
    exit 1
fi
echo "All passed."
