# Sourced by gpu-check and gpu-train: takes a leading --rehearse, and builds into $build for this host's GPU.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$root/build-gpu
rehearsing=false
flags=(-DLANGMOL_CUDA_ARCHITECTURES=native)
if [ "${1-}" = --rehearse ]; then
    shift
    rehearsing=true
    flags=(-DLANGMOL_CUDA_ARCHITECTURES=90-real)
    export LANGMOL_DRIVER=$build/tests/libsimulated_driver.so
elif ! nvidia-smi -L 2>/dev/null; then
    echo "There is no NVIDIA GPU here. --rehearse runs on the simulator instead." >&2
    exit 2
fi

use_kit() {
    local kit=$build/kit package
    local libraries=$kit/usr/lib/$(uname -m)-linux-gnu
    for package in "$root"/gpu-kit/*.deb; do
        dpkg -x "$package" "$kit"
    done
    export LD_LIBRARY_PATH=$libraries:$libraries/openblas-pthread${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export PKG_CONFIG=$kit/usr/bin/pkgconf PKG_CONFIG_SYSROOT_DIR=$kit
    export PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$libraries/openblas-pthread/pkgconfig
}

# Arguments go to CMake.
build_for_gpu() {
    mkdir -p "$build"
    if compgen -G "$root/gpu-kit/*.deb" >/dev/null; then
        use_kit
    fi
    cmake -S "$root" -B "$build" -DLANGMOL_GPU_TESTS=ON "${flags[@]}" "$@" >"$build/build.log" 2>&1 &&
        cmake --build "$build" -j "$(nproc)" >>"$build/build.log" 2>&1 && return
    tail -n 30 "$build/build.log" >&2
    echo "The build failed. If a library is missing, tools/gpu-kit gathers them on another machine." >&2
    exit 1
}
