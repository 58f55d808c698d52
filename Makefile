# A wrapper round CMake and the package installation.
BUILD ?= build
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
JOBS ?= $(shell nproc)

BUILD_PACKAGES = build-essential cmake pkg-config openbabel libopenbabel-dev libopenblas-dev libjansson-dev libxml2-dev libpcre2-dev
TEST_PACKAGES = libcmocka-dev xtb python3-pytest python3-rdkit python3-openbabel snakemake python3-torch python3-venv

.PHONY: all demo test install deb weights clean

all:
	@tools/install-packages $(BUILD_PACKAGES)
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	@eval "$$($(BUILD)/bin/langmol env)" && langmol doctor && \
	obabel share/examples/drugs.smi -O $(BUILD)/drugs.sdf --conformer langmol --nconf 50
	@echo
	@echo 'The example conformers are in $(BUILD)/drugs.sdf. To use langmol in this shell, run'
	@echo '    eval "$$($(BUILD)/bin/langmol env)"'
	@echo 'or run `make install` to keep it.'

test:
	@tools/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	[ -x .venv-test/bin/transformers-cli ] || { /usr/bin/python3 -m venv --system-site-packages .venv-test && \
	.venv-test/bin/pip install -q -r tests/requirements.txt; }
	$(MAKE) all CMAKE_FLAGS="-DLANGMOL_TESTS=ON $(CMAKE_FLAGS)"
	cd $(BUILD) && ctest --output-on-failure -j $(JOBS)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"
	@[ -n "$(DESTDIR)" ] || { eval "$$("$(PREFIX)/bin/langmol" env)" && langmol doctor; }
	@case "$(PREFIX)" in /usr|/usr/local) ;; *) \
	echo 'Add this line to your shell start-up file: eval "$$($(PREFIX)/bin/langmol env)"' ;; esac

deb: all
	@tools/install-packages dpkg-dev file
	cd $(BUILD) && cpack

weights: all
	tools/train-weights $(BUILD) "$(DATA)"

clean:
	rm -rf $(BUILD)
