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
    # Every launch is slow here, so the tests leave out the CPU and draw fewer cases.
    export LANEGRID_GPU_ONLY=1 PROPTEST_CASES="${PROPTEST_CASES:-8}"
    # Some tests never start the GPU, and some make the driver refuse a call on purpose.
    for tool in memcheck racecheck; do
        # racecheck takes minutes for each large solve or search; the small ones run the same kernels.
        skips=''
        [ "$tool" = memcheck ] || for name in every_family awkward_masks extreme_contrast \
            odd_and_thin seventy_thousand data:: units:: copies_along higher_than rare_clusters \
            accuracy:: a_few_cells the_error_bound too_large_for_the_cache a_reservoir_layer; do
            skips="$skips --skip $name"
        done
        for program in "$here"/tests/*; do
            # The command has no kernels of its own.
            [ "${program##*/}" != cli-test ] || continue
            attempt "$tool ${program##*/}" compute-sanitizer --tool "$tool" --error-exitcode 1 \
                --require-cuda-init no --report-api-errors no "$program" --test-threads 1 $skips "$@"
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
